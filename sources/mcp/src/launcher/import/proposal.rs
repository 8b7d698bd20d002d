//! Turns one server into the settings of a source, and says what they give it.

use std::{collections::BTreeMap, path::Path};

use plexus_protocol::{
    import::{ImportContext, Proposal},
    network::DOMAINS_KEY,
    origin::OriginPattern,
    source::{SECRET_REF, Settings},
};
use serde_json::{Value, json};
use url::Url;

use super::{entry::Server, folders, keys};
use crate::{
    launcher::server::MEMORY_SERVER,
    package::package_of,
    settings::{ARGS, CLIENT_ID, COMMAND, ENV, HEADERS, URL},
};

/// The jail has its own.
const JAIL_VARIABLES: [&str; 2] = ["HOME", "TMPDIR"];

/// A source that has no id yet. Its secrets are named after the id.
pub struct Draft {
    pub proposal: Proposal,
    /// The setting that holds the variables or the headers, and their values.
    values: (&'static str, BTreeMap<String, String>),
}

impl Draft {
    /// `filled_in` are the variables that the entry's texts took.
    pub fn of(
        mut server: Server,
        filled_in: &BTreeMap<String, String>,
        home: Option<&Path>,
        context: &ImportContext,
    ) -> Result<Self, String> {
        let known = filled_in.iter().filter(|(name, value)| keys::is_key(name, value));
        let known = Vec::from_iter(known.map(|(_, value)| value.as_str()));
        let mut proposal = Proposal::default();
        let values = match server.url.take() {
            Some(url) => {
                let parsed = Url::parse(&url)
                    .ok()
                    .filter(Url::has_host)
                    .ok_or("Its `url` is not an address.")?;
                proposal.address = Some(parsed.origin().ascii_serialization());
                proposal.settings.insert(URL.into(), url.into());
                proposal.settings.extend(server.client_id.map(|id| (CLIENT_ID.into(), id.into())));
                (HEADERS, server.headers)
            }
            None => {
                describe_local(&mut server, &known, (home, context), &mut proposal)?;
                (ENV, server.env)
            }
        };
        for (name, value) in
            values.1.iter().filter(|(name, _)| !proposal.secrets.contains(name)).collect::<Vec<_>>()
        {
            let is_key = keys::is_key(name, value) || known.iter().any(|key| value.contains(key));
            if is_key { &mut proposal.secrets } else { &mut proposal.variables }.push(name.clone());
        }
        Ok(Self {
            proposal: Proposal { tools: server.tools, notes: server.notes, ..proposal },
            values,
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.proposal.settings, &self.values) == (&other.proposal.settings, &other.values)
            && self.proposal.tools == other.proposal.tools
    }

    /// Whether a source with these settings is this server. Other values may be another account.
    pub fn is_saved_as(&self, saved: &Settings, secrets: &BTreeMap<&str, &str>) -> bool {
        let is_same = |&key: &&str| {
            let is_set = |value: &&Value| **value != json!([]);
            saved.get(key).filter(is_set) == self.proposal.settings.get(key).filter(is_set)
        };
        let (setting, values) = &self.values;
        let saved_value = |name: &str| {
            let given = saved.get(*setting)?.get(name)?;
            given.as_str().or_else(|| secrets.get(given[SECRET_REF].as_str()?).copied())
        };
        [COMMAND, ARGS, URL].iter().all(is_same)
            && values.iter().all(|(name, value)| saved_value(name) == Some(value))
    }

    pub fn named(self, id: String) -> Proposal {
        let (mut proposal, (setting, values)) = (self.proposal, self.values);
        let stored = values.iter().map(|(name, value)| match proposal.secrets.contains(name) {
            true => (name, keys::new_secret(&id, name, value)),
            false => (name, json!(value)),
        });
        if !values.is_empty() {
            proposal.settings.insert(setting.into(), stored.collect());
        }
        Proposal { id, ..proposal }
    }
}

fn describe_local(
    server: &mut Server,
    known: &[&str],
    (home, context): (Option<&Path>, &ImportContext),
    proposal: &mut Proposal,
) -> Result<(), String> {
    server.env.retain(|name, _| !JAIL_VARIABLES.contains(&name.as_str()));
    let package = package_of(&server.words[0], &server.words[1..])?;
    let first_argument = package.as_ref().map_or(1, |it| server.words.len() - it.args.len());
    proposal.package = package.map(|it| it.description());
    let [_, variable, file] = MEMORY_SERVER;
    if proposal.package.as_ref().is_some_and(|it| it.contains("/server-memory"))
        && !server.env.contains_key(variable)
    {
        server.notes.push(format!(
            "It starts with no memories. To keep the old ones, copy `{}` from beside its code in \
             npx's cache to `sources/<id>/home/` in the state folder.",
            file.trim_start_matches("~/")
        ));
    }
    proposal.folders = folders::propose(server, first_argument, home, context);
    proposal.domains = domains_of(server, first_argument, context.host.gateway_port);
    proposal.secrets = keys::take_from_arguments(&mut server.words, known, &mut server.env);
    proposal.command = server.words.clone();
    proposal.settings.insert(COMMAND.into(), json!(server.words[0]));
    let lists = [(ARGS, &server.words[1..]), (DOMAINS_KEY, &proposal.domains)];
    let given = lists.into_iter().filter(|(_, list)| !list.is_empty());
    proposal.settings.extend(given.map(|(key, list)| (key.to_owned(), json!(list))));
    Ok(())
}

/// The web addresses that the owner gave the server.
fn domains_of(server: &mut Server, first_argument: usize, gateway_port: u16) -> Vec<String> {
    let arguments = server.words[first_argument..].iter().map(|word| match word.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => value,
        _ => word,
    });
    let variables = server.env.iter().filter(|(name, _)| !name.to_uppercase().ends_with("_PROXY"));
    let urls = arguments.chain(variables.map(|(_, value)| &value[..])).flat_map(Url::parse);
    let mut domains = Vec::new();
    for url in urls.filter(|url| url.has_host() && url.port() != Some(gateway_port)) {
        if !matches!(url.scheme(), "http" | "https") {
            let scheme = url.scheme();
            server.notes.push(format!(
                "It has a `{scheme}` address, which it reaches only with the `network` setting."
            ));
        } else if let Ok(entry) = OriginPattern::parse(&url.origin().ascii_serialization()) {
            domains.push(entry.to_string());
        }
    }
    domains.sort();
    domains.dedup();
    domains
}
