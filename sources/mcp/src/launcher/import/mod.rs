//! Proposes a source for each server in the files of MCP clients. This runs in the gateway, for the
//! owner alone. It changes no file and starts nothing.

mod clients;
mod config;
mod entry;
mod folders;
mod keys;
mod proposal;
#[cfg(test)]
mod tests;
mod variables;
mod wrappers;

use std::path::Path;

use plexus_protocol::import::{ConfigEntry, ImportContext, ImportInput, ImportPlan, SkippedEntry};

use self::{
    config::RawEntry,
    entry::Server,
    proposal::Draft,
    variables::{Expander, Variables},
};

const PASTED: &str = "the config that you gave";
/// This leaves room for a suffix.
const ID_CHARS: usize = 56;
const MAX_ENTRIES: usize = 1000;

struct Import<'a> {
    context: &'a ImportContext<'a>,
    variables: Variables<'a>,
    plan: ImportPlan,
    drafts: Vec<Draft>,
}

pub fn propose(input: &ImportInput, context: &ImportContext) -> ImportPlan {
    let variables = Variables([&input.variables, &context.host.variables]);
    let mut import = Import { context, variables, plan: ImportPlan::default(), drafts: Vec::new() };
    match (&input.text, &input.path) {
        (Some(text), _) => import.add_file(Path::new(PASTED), Ok(text.clone()), true),
        (None, Some(path)) => import.add_file(path, config::read_text(path), true),
        (None, None) => {
            for path in clients::usual_files(&variables) {
                import.add_file(&path, config::read_text(&path), false);
            }
        }
    }
    import.finish()
}

impl Import<'_> {
    fn add_file(&mut self, path: &Path, text: Result<String, String>, is_named: bool) {
        let file = path.display().to_string();
        let is_toml = path.extension().is_some_and(|ending| ending == "toml");
        let entries = text.and_then(|text| config::entries(&text, is_toml, is_named)).and_then(
            |all| match all.len() {
                0 if is_named => {
                    Err("It lists no servers, under `mcpServers`, `servers` or `mcp_servers`."
                        .into())
                }
                ..=MAX_ENTRIES => Ok(all),
                _ => Err(format!("It is over the limit of {MAX_ENTRIES} servers.")),
            },
        );
        self.plan.files.push(file.clone());
        match entries {
            Ok(entries) => entries.into_iter().for_each(|raw| self.add_entry(path, raw)),
            Err(cause) => self.skip(
                ConfigEntry { key: String::new(), file, removal: Vec::new() },
                cause,
                true,
            ),
        }
    }

    fn add_entry(&mut self, path: &Path, raw: RawEntry) {
        let home = self.variables.home();
        let file = match &raw.project {
            Some(project) => format!("{}, for the project {}", path.display(), project.display()),
            None => path.display().to_string(),
        };
        let project = raw.project.or_else(|| clients::project_of(path, home));
        let entry = ConfigEntry {
            removal: clients::removal(path, &raw.key, project.is_some()),
            key: raw.key,
            file,
        };
        if raw.is_disabled {
            return self.skip(entry, "It is disabled.".into(), false);
        }
        let mut expander = Expander::new(self.variables, project.as_deref());
        let server = entry::read(&raw.value, project.as_deref(), &mut expander);
        if server.as_ref().is_ok_and(|server| self.is_plexus(server)) {
            return self.skip(entry, "It is Plexus itself.".into(), false);
        }
        if !expander.missing.is_empty() {
            let missing = Vec::from_iter(expander.missing);
            let cause = format!("It needs a value for {}.", missing.join(" and "));
            return self.plan.skipped.push(SkippedEntry { entry, cause, is_fault: true, missing });
        }
        let draft = server.and_then(|mut server| {
            wrappers::unwrap(&mut server)?;
            // A file from a repository can name any of the owner's variables.
            if let taken @ [_, ..] = &expander.taken()[..] {
                server.notes.push(format!("It gets your value of {}.", taken.join(" and ")));
            }
            Draft::of(server, &expander.used, home, self.context)
        });
        match draft {
            Err(cause) => self.skip(entry, cause, true),
            Ok(draft)
                if let Some(same) = self.drafts.iter_mut().find(|it| it.is_same_as(&draft)) =>
            {
                same.proposal.entries.push(entry);
            }
            Ok(mut draft) => {
                draft.proposal.entries.push(entry);
                self.drafts.push(draft);
            }
        }
    }

    fn is_plexus(&self, server: &Server) -> bool {
        let url = server.url.as_deref().and_then(|url| url::Url::parse(url).ok());
        wrappers::program_name(&server.words) == "plexus"
            || url.is_some_and(|url| {
                url.scheme() == "http" && url.port() == Some(self.context.host.gateway_port)
            })
    }

    fn skip(&mut self, entry: ConfigEntry, cause: String, is_fault: bool) {
        self.plan.skipped.push(SkippedEntry { entry, cause, is_fault, missing: Vec::new() });
    }

    /// Gives each server its key as an id, or else the first free one like it.
    fn finish(mut self) -> ImportPlan {
        let mut taken = Vec::new();
        for draft in std::mem::take(&mut self.drafts) {
            let key = draft.proposal.entries[0].key.clone();
            let (stem, sources) = (id_for(&key), &self.context.sources);
            let candidates = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
            let is_free_or_same = |id: &String| {
                !taken.contains(id)
                    && sources
                        .get(id.as_str())
                        .is_none_or(|saved| draft.is_saved_as(saved, &self.context.secrets))
            };
            let id = candidates.into_iter().find(is_free_or_same).unwrap_or_default();
            taken.push(id.clone());
            if sources.contains_key(id.as_str()) {
                for entry in draft.proposal.entries {
                    self.skip(
                        entry,
                        format!("It is the source `{id}` already, so you can delete this entry."),
                        false,
                    );
                }
                continue;
            }
            let mut proposal = draft.named(id);
            if proposal.id != key {
                let cause = if stem == key { "is taken" } else { "cannot be an id" };
                proposal.notes.insert(0, format!("Its key `{key}` {cause}."));
            }
            self.plan.proposals.push(proposal);
        }
        self.plan
    }
}

fn id_for(key: &str) -> String {
    let parts = key.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    let id = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("-");
    let id: String = id.trim_start_matches('-').chars().take(ID_CHARS).collect();
    if id.is_empty() { "server".into() } else { id }
}
