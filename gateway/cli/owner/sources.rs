//! `plexus source`.

use std::collections::BTreeSet;

use clap::builder::{PossibleValue, PossibleValuesParser};
use plexus_protocol::{
    exclusion::{EXCLUDE, without_respellings},
    passwords::PASSWORDS,
    source::{Registration, SECRET_REF, Setting, SettingType, Settings, SourceKind},
};
use plexus_wire::{
    SecretRequest, SettingsView, SourceConfig, SourceHealth, SourceList, SourcePatch,
};
use serde_json::{Map, Value};

use super::{
    OwnerClient, exclusions, import, install,
    offer::ConnectedAgents,
    piped_secret::piped_key,
    settings::{SettingFlags, flag_of, flags_in_words, ways_to_give},
    sign_in, tools,
    unread_vaults::UnreadVaults,
};
use crate::prelude::*;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a source. It is live at once, and no agent has it until you say so
    #[command(after_help = "\
Examples:
  plexus source add obsidian-fs --vault-path ~/Documents/MyVault
  plexus source add obsidian-edit --vault-path ~/Documents/MyVault
  plexus source add workspace-dir --id drafts --path ~/Drafts
  plexus source add mcp --id files --read ~/Papers -- npx -y @modelcontextprotocol/server-filesystem ~/Papers
  plexus source add mcp --id tickets --url https://mcp.example.com/mcp
  printf 'Bearer %s' \"$KEY\" | plexus source add mcp --url https://example.com/mcp --header-stdin Authorization")]
    Add(AddArgs),
    /// Add the MCP servers that your clients already have. It shows each one first, and changes none of their files
    Import(import::Args),
    /// Show every source, with its settings
    List,
    /// Switch a disabled source on again
    Enable { id: String },
    /// Stop a source, and keep its settings
    Disable { id: String },
    /// Change a source's settings. A new target ends its grants
    #[command(after_help = "\
The values given for a list replace all that it held, but --exclude and --password-site add.
`--env 'NAME=[withheld]'` keeps a variable.

Examples:
  plexus source reconfigure obsidian --vault-path ~/Documents/OtherVault
  plexus source reconfigure obsidian --exclude Diary
  plexus source reconfigure workspace --authorized-dir ~/Drafts
  plexus source reconfigure workspace --clear authorized-dir")]
    Reconfigure(ReconfigureArgs),
    /// Remove a source, its agents' access, its secrets, and what a server stored in its own folder. Your files stay as they are
    Remove { id: String },
    /// Install the newest version that a server's npx or uvx command allows
    Update { id: String },
    /// Replace a source's worker process
    Restart { id: String },
    /// Sign in to a remote MCP server, in your browser
    SignIn(sign_in::Args),
    /// Delete the login to a remote MCP server
    SignOut { id: String },
    /// Show an MCP server's tools and how they have changed, or accept a change
    Tools(tools::Args),
    /// Store a secret from a pipe, for --env-secret, --header-secret or --secret-name to name
    Secret { name: String },
}

#[derive(clap::Args)]
pub struct AddArgs {
    #[arg(value_parser = managed_kinds())]
    kind: String,
    /// The start of its capability ids [default: the kind's own]
    #[arg(long)]
    id: Option<String>,
    /// A name for people [default: its folder's, or its id]
    #[arg(long)]
    label: Option<String>,
    /// Download and install the package of an npx or uvx command without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

#[derive(clap::Args)]
pub struct ReconfigureArgs {
    id: String,
    /// A name for people
    #[arg(long)]
    label: Option<String>,
    /// Forget a setting, named like its flag. May be repeated
    #[arg(long, value_name = "SETTING")]
    clear: Vec<String>,
    /// Lift one of the source's exclusions. May be repeated
    #[arg(long, value_name = "WHAT")]
    include: Vec<String>,
    /// Download and install the package of an npx or uvx command without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn run(command: Command, output: Printer) -> Result {
    let owner = OwnerClient::connect()?;
    let unread = UnreadVaults::find(&owner);
    dispatch(&owner, command, output)?;
    unread.warn_of_new(&owner, output);
    Ok(())
}

fn dispatch(owner: &OwnerClient, command: Command, output: Printer) -> Result {
    let unlock = |verb: &str, id: &str| owner.unlock(&format!("{verb} {id}"), output);
    let act = |id: &str, verb: &str| unlock(verb, id)?.post_empty(&format!("{}/{verb}", route(id)));
    // The reply is only printed.
    let (reply, id, done): (Value, _, _) = match command {
        Command::Add(args) => return add(owner, args, output),
        Command::Import(args) => return import::run(owner, &args, output),
        Command::List => return list(owner, output),
        Command::Tools(args) => return tools::run(owner, &args, output),
        Command::SignIn(args) => return sign_in::run(owner, &args, output),
        Command::Reconfigure(args) => return reconfigure(owner, args, output),
        Command::Update { id } => return install::update(owner, &id, output),
        Command::Secret { name } => {
            let secret = SecretRequest { value: piped_key("`source secret`")?.into() };
            let owner = unlock("store the secret", &name)?;
            (owner.post(&format!("/secrets/{}", url_encode(&name)), &secret)?, name, "Stored")
        }
        Command::Enable { id } => (act(&id, "enable")?, id, "Enabled"),
        Command::Disable { id } => {
            (owner.post_empty(&format!("{}/disable", route(&id)))?, id, "Disabled")
        }
        Command::Restart { id } => (act(&id, "restart")?, id, "Restarted"),
        Command::SignOut { id } => {
            let owner = unlock("sign out of", &id)?;
            (owner.post_empty(&format!("{}/sign-out", route(&id)))?, id, "Signed out of")
        }
        Command::Remove { id } => (unlock("remove", &id)?.delete(&route(&id))?, id, "Removed"),
    };
    output.show(&reply, |page| page.line(format!("{done} {id}.")))
}

fn add(owner: &OwnerClient, args: AddArgs, output: Printer) -> Result {
    let kind = kind_named(&args.kind)?;
    let id = args.id.unwrap_or_else(|| default_id(&kind).unwrap_or(kind.name).into());
    let settings = args.settings.for_kind(&kind, &[], &own_secret_name(&id))?;
    let mut needed =
        kind.settings.iter().filter(|s| s.required && s.shape.default_text().is_none());
    if let Some(missing) = needed.find(|setting| !settings.contains_key(setting.key)) {
        return Err(Error::usage(format!("{} needs {}.", kind.name, ways_to_give(missing))));
    }
    let source = SourceConfig { label: args.label, ..SourceConfig::new(&id, kind.name, settings) };
    let owner = owner.unlock(&format!("add the source {id}"), output)?;
    let reply = install::send_edit(&owner, "/sources", &source, args.yes, output)?;
    let needs_sign_in = reply.registered.is_empty() && sign_in::is_needed(&owner, &id)?;
    if needs_sign_in {
        let report = extended(&reply, json!({ "needsSignIn": true }));
        let added = format!("Added {id}. It has no tools until you sign in to its server.");
        output.show(&report, |page| page.line(added))?;
        return sign_in::offer(&owner, &id, output);
    }
    let agents = ConnectedAgents::find(&owner);
    output.show(&reply, |page| {
        page.line(format!("Added {id}, with:"));
        reply.registered.iter().for_each(|entry| page.line(format!("  {entry}")));
        if kind.discovery.is_some() {
            page.line("Each tool counts as a write unless --read-tool names it.");
        }
        reply.warnings.iter().for_each(|warning| page.warning(warning));
        let patterns = [format!("{id}.*")];
        agents.draw_edits(&patterns, page);
        page.line("To give a new agent access:");
        let pattern = shell::quote(&patterns[0]);
        page.command(format!("{} agent connect NEW-NAME {pattern}", shell::program()));
    })
}

fn reconfigure(owner: &OwnerClient, args: ReconfigureArgs, output: Printer) -> Result {
    let mut sources = every_source(owner)?.into_iter().map(|listed| listed.source);
    let Some(source) = sources.find(|source| source.id == args.id) else {
        let advice = "`plexus source list` shows them all.";
        return Err(Error::failed(format!("There is no source `{}`. {advice}", args.id)));
    };
    let kind = kind_named(&source.kind)?;
    let named = source.settings.get(SECRET_REF).and_then(Value::as_str);
    let secret_name = named.map_or_else(|| own_secret_name(&args.id), str::to_owned);
    let mut settings = args.settings.for_kind(&kind, &args.clear, &secret_name)?;
    keep_exclusions(&source, &mut settings, &args.include)?;
    keep_passwords(&source, &mut settings);
    if settings.is_empty() && args.label.is_none() {
        let flags = flags_in_words(&kind);
        return Err(Error::usage(format!("Say what to change. {} takes {flags}.", args.id)));
    }
    let saved =
        source.settings.get("env").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let is_dropped = |name: &&String| settings.get("env").is_some_and(|env| env[name].is_null());
    let dropped: Vec<&str> = saved.filter(is_dropped).map(String::as_str).collect();
    if !dropped.is_empty() {
        let names = dropped.join(", ");
        output.note(|page| page.warning(format!("The new list of variables leaves out {names}.")));
    }
    let excluded = settings.get(EXCLUDE).and_then(Value::as_array).filter(|all| !all.is_empty());
    let excluded = excluded.map(|all| Vec::from_iter(all.iter().map(plain)).join(", "));
    let excluded =
        excluded.map(|all| format!(" Excluded for every agent: {all}")).unwrap_or_default();
    let done = format!("Reconfigured {}.{excluded}", args.id);
    let unlock = || owner.unlock(&format!("reconfigure {}", args.id), output);
    if kind.registration != Registration::BuiltIn {
        let patch = SourcePatch { label: args.label, settings, ..SourcePatch::default() };
        let (owner, route) = (unlock()?, format!("{}/reconfigure", route(&args.id)));
        let reply = install::send_edit(&owner, &route, &patch, args.yes, output)?;
        let lapsed = if kind.discovery.is_some() {
            tools::LapsedReads::of(&owner, &args.id)?
        } else {
            Default::default()
        };
        let needs_sign_in = sign_in::is_needed(&owner, &args.id)?;
        return output.show(&reply, |page| {
            page.line(done);
            if needs_sign_in {
                page.line("It works once you sign in. A login does not carry over to another URL.");
                page.command(format!("{} source sign-in {}", shell::program(), args.id));
            }
            lapsed.draw(page);
            reply.warnings.iter().for_each(|warning| page.warning(warning));
        });
    }
    if args.label.is_some() {
        return Err(Error::usage(format!("{} is built in, so its label is fixed.", args.id)));
    }
    let route = format!("/source-settings/{}", url_encode(&args.id));
    let reply: SettingsView = unlock()?.put(&route, &settings)?;
    output.show(&reply, |page| {
        page.line(done);
        reply.warnings.iter().for_each(|warning| page.warning(warning));
        if let Some(ended @ 1..) = reply.grants_ended {
            let grants = count(ended, "standing grant");
            page.line(format!("That ended {grants} on it, so its agents must ask again."));
        }
    })
}

/// `--exclude` adds to the list. If it replaced it, as other lists' flags do, excluding a second
/// folder would open the first.
fn keep_exclusions(source: &SourceConfig, changes: &mut Settings, lifted: &[String]) -> Result {
    if lifted.is_empty() && changes.get(EXCLUDE).is_none_or(Value::is_null) {
        return Ok(());
    }
    let texts = |settings: &Settings| -> BTreeSet<String> {
        let list = settings.get(EXCLUDE).into_iter();
        list.flat_map(|it| it.as_array().cloned().unwrap_or(vec![it.clone()]))
            .filter_map(|it| it.as_str().map(String::from))
            .collect()
    };
    let mut all = texts(&source.settings);
    lifted.iter().try_for_each(|typed| exclusions::lift(&mut all, typed))?;
    let all = without_respellings(all.iter().cloned().chain(texts(changes)).collect(), &all);
    changes.insert(EXCLUDE.into(), json!(all));
    Ok(())
}

/// `--password-site` adds to the list, since a password that leaves it is deleted.
fn keep_passwords(source: &SourceConfig, changes: &mut Settings) {
    if let Some(Value::Object(given)) = changes.get_mut(PASSWORDS)
        && let Some(Value::Object(saved)) = source.settings.get(PASSWORDS)
    {
        *given = saved.clone().into_iter().chain(given.clone()).collect();
    }
}

fn list(owner: &OwnerClient, output: Printer) -> Result {
    let sources = every_source(owner)?;
    let kinds = plexus_sources::kinds();
    let row = |ListedSource { source, health, is_built_in, .. }: &ListedSource| {
        let kind = kinds.iter().filter(|kind| source.kind == kind.name);
        let settings = kind.flat_map(|kind| &kind.settings);
        let mut words: Vec<String> =
            settings.filter_map(|setting| shown(setting, source)).collect();
        let version = health.package.as_ref().and_then(|package| package.version.as_ref());
        words.extend(version.map(|version| format!("installed={version}")));
        let kind = if *is_built_in { "built in" } else { &source.kind };
        let status = if health.enabled { json_name(health.status) } else { "disabled".into() };
        [source.id.clone(), kind.into(), status, health.label.clone(), words.join(" ")]
    };
    let report = Vec::from_iter(sources.iter().map(|listed| &listed.json));
    output.show(&json!({"sources": report}), |page| {
        page.table(&["ID", "KIND", "STATUS", "LABEL", "SETTINGS"], sources.iter().map(row));
    })
}

/// Variables show by name alone, since their values may be credentials.
fn shown(setting: &Setting, source: &SourceConfig) -> Option<String> {
    let text = match (setting.shape, source.settings.get(setting.key)?) {
        (_, Value::Null) => return None,
        (
            SettingType::Variables | SettingType::Environment | SettingType::Headers,
            Value::Object(all),
        ) => all.keys().cloned().collect::<Vec<_>>().join(","),
        (SettingType::Passwords, Value::Object(all)) if all.is_empty() => return None,
        (SettingType::Passwords, Value::Object(all)) => {
            Vec::from_iter(all.iter().map(|(name, site)| format!("{name}={}", plain(site))))
                .join(",")
        }
        (_, value) => plain(value),
    };
    Some(format!("{}={text}", flag_of(setting)))
}

fn own_secret_name(id: &str) -> String {
    format!("{id}-api-key")
}

/// A managed or a built-in source.
struct ListedSource {
    source: SourceConfig,
    health: SourceHealth,
    is_built_in: bool,
    /// As `--json` prints it.
    json: Value,
}

fn every_source(owner: &OwnerClient) -> Result<Vec<ListedSource>> {
    let managed: SourceList<SourceConfig> = owner.get("/sources")?;
    let built_in: SourceList<SettingsView> = owner.get("/source-settings")?;
    let merge = |health: SourceHealth| {
        let SourceHealth { id, label, enabled, status, .. } = &health;
        let managed = managed.sources.iter().find(|source| source.id == *id);
        let own = built_in.sources.iter().find(|source| source.id == *id);
        let settings = own.map(|source| &source.settings);
        let json = match managed {
            Some(source) => json!(source),
            None => json!({"id": id, "kind": id, "builtIn": true, "route": settings}),
        };
        let mut json =
            extended(&json, json!({"label": label, "enabled": enabled, "status": status}));
        if let Some(package) = &health.package {
            json["package"] = json!(package);
        }
        let source = managed
            .cloned()
            .unwrap_or_else(|| SourceConfig::new(id, id, settings.cloned().unwrap_or_default()));
        ListedSource { source, health, is_built_in: managed.is_none(), json }
    };
    Ok(owner.get::<SourceList<_>>("/health")?.sources.into_iter().map(merge).collect())
}

fn route(id: &str) -> String {
    format!("/sources/{}", url_encode(id))
}

fn kind_named(name: &str) -> Result<SourceKind> {
    let unknown =
        || Error::failed(format!("This version of plexus does not know the kind `{name}`."));
    plexus_sources::kinds().into_iter().find(|kind| kind.name == name).ok_or_else(unknown)
}

fn default_id(kind: &SourceKind) -> Option<&'static str> {
    match kind.registration {
        Registration::Managed { default_id } => Some(default_id),
        Registration::BuiltIn => None,
    }
}

fn managed_kinds() -> PossibleValuesParser {
    let managed = plexus_sources::outlines().into_iter().filter(|kind| default_id(kind).is_some());
    let describe = |kind: SourceKind| format!("{}; takes {}", kind.label, flags_in_words(&kind));
    PossibleValuesParser::new(
        managed.map(|kind| PossibleValue::new(kind.name).help(describe(kind))),
    )
}
