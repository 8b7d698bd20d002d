//! `plexus source`.

use clap::builder::{PossibleValue, PossibleValuesParser};
use plexus_protocol::source::{Registration, SECRET_REF, Setting, Shape, SourceKind};
use serde_json::{Value, json};

use super::{
    Owner,
    piped_key::piped_key,
    settings::{SettingFlags, flag_of, flags_in_words, ways_to_give},
    tools,
};
use crate::{
    client::{escaped, view},
    error::{Error, Result},
    print::{Output, count, plain},
    shell,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a source. It is live at once, and no agent has it until you say so
    #[command(after_help = "\
Examples:
  plexus source add obsidian-fs --vault-path ~/Documents/MyVault
  plexus source add workspace-dir --id drafts --path ~/Drafts
  plexus source add mcp --id files --read ~/Papers -- mcp-server-filesystem ~/Papers")]
    Add(Add),
    /// Show every source, with its settings
    List,
    /// Switch a disabled source on again
    Enable { id: String },
    /// Stop a source, and keep its settings
    Disable { id: String },
    /// Change a source's settings. A new target ends its grants
    #[command(after_help = "\
The values given for a list replace all that it held. `--env 'NAME=[withheld]'` keeps a variable.

Examples:
  plexus source reconfigure obsidian --vault-path ~/Documents/OtherVault
  plexus source reconfigure workspace --authorized-dir ~/Drafts
  plexus source reconfigure workspace --clear authorized-dir")]
    Reconfigure(Reconfigure),
    /// Remove a source, its agents' access and its own secrets. Your files stay as they are
    Remove { id: String },
    /// Replace a source's worker process
    Restart { id: String },
    /// Show an MCP server's tools and how they have changed, or accept a change
    Tools(tools::Args),
    /// Store a secret from a pipe, for --env-secret or --secret-name to name
    Secret { name: String },
}

#[derive(clap::Args)]
pub struct Add {
    #[arg(value_parser = managed_kinds())]
    kind: String,
    /// The start of its capability ids [default: the kind's own]
    #[arg(long)]
    id: Option<String>,
    /// A name for people
    #[arg(long)]
    label: Option<String>,
    #[command(flatten)]
    settings: SettingFlags,
}

#[derive(clap::Args)]
pub struct Reconfigure {
    id: String,
    /// A name for people
    #[arg(long)]
    label: Option<String>,
    /// Forget a setting, named like its flag. May be repeated
    #[arg(long, value_name = "SETTING")]
    clear: Vec<String>,
    #[command(flatten)]
    settings: SettingFlags,
}

pub fn run(command: Command, output: Output) -> Result {
    let owner = Owner::connect()?;
    let act = |id: &str, action: &str| owner.post(&format!("{}/{action}", route(id)), &json!({}));
    let (reply, id, done) = match command {
        Command::Add(args) => return add(&owner, args, output),
        Command::List => return list(&owner, output),
        Command::Tools(args) => return tools::run(&owner, &args, output),
        Command::Secret { name } => {
            let secret = json!({ "value": piped_key("`source secret`")? });
            (owner.post(&format!("/secrets/{}", escaped(&name)), &secret)?, name, "Stored")
        }
        Command::Enable { id } => (act(&id, "enable")?, id, "Enabled"),
        Command::Disable { id } => (act(&id, "disable")?, id, "Disabled"),
        Command::Restart { id } => (act(&id, "restart")?, id, "Restarted"),
        Command::Remove { id } => (owner.delete(&route(&id))?, id, "Removed"),
        Command::Reconfigure(args) => {
            (reconfigure(&owner, &args, output)?, args.id, "Reconfigured")
        }
    };
    output.show(&reply, |page| {
        page.line(format!("{done} {id}."));
        if let Some(ended @ 1..) = reply["grantsEnded"].as_u64().and_then(|n| n.try_into().ok()) {
            let grants = count(ended, "standing grant");
            page.line(format!("That ended {grants} on it, so its agents must ask again."));
        }
    })
}

fn add(owner: &Owner, args: Add, output: Output) -> Result {
    let kind = kind_named(&args.kind)?;
    let id = args.id.unwrap_or_else(|| default_id(&kind).unwrap_or(kind.name).into());
    let settings = args.settings.for_kind(&kind, &[], &own_secret_name(&id))?;
    let mut needed =
        kind.settings.iter().filter(|s| s.required && s.shape.default_text().is_none());
    if let Some(missing) = needed.find(|setting| !settings.contains_key(setting.key)) {
        return Err(Error::usage(format!("{} needs {}.", kind.name, ways_to_give(missing))));
    }
    let mut source = json!({"id": id, "kind": kind.name, "route": settings});
    if let Some(label) = args.label {
        source["label"] = label.into();
    }
    let reply = owner.post("/sources", &source)?;
    let registered: Vec<String> = view(&reply["registered"])?;
    output.show(&reply, |page| {
        page.line(format!("Added {id}, with:"));
        registered.iter().for_each(|entry| page.line(format!("  {entry}")));
        if kind.discovery.is_some() {
            page.line("Each tool counts as a write unless --read-tool names it.");
        }
        page.line("Give it to an agent:");
        let pattern = shell::quote(&format!("{id}.*"));
        page.command(format!("{} agent connect NAME {pattern}", shell::program()));
    })
}

fn reconfigure(owner: &Owner, args: &Reconfigure, output: Output) -> Result<Value> {
    let Some(source) = every_source(owner)?.into_iter().find(|source| source["id"] == args.id)
    else {
        let advice = "`plexus source list` shows them all.";
        return Err(Error::failed(format!("There is no source `{}`. {advice}", args.id)));
    };
    let kind = kind_named(&plain(&source["kind"]))?;
    let named = source[SECRET_REF].as_str().or(source["route"][SECRET_REF].as_str());
    let secret_name = named.map_or_else(|| own_secret_name(&args.id), str::to_owned);
    let settings = args.settings.for_kind(&kind, &args.clear, &secret_name)?;
    if settings.is_empty() && args.label.is_none() {
        let flags = flags_in_words(&kind);
        return Err(Error::usage(format!("Say what to change. {} takes {flags}.", args.id)));
    }
    let saved = source["route"]["env"].as_object().into_iter().flat_map(|env| env.keys());
    let is_dropped = |name: &&String| settings.get("env").is_some_and(|env| env[name].is_null());
    let dropped: Vec<&str> = saved.filter(is_dropped).map(String::as_str).collect();
    if !dropped.is_empty() {
        let names = dropped.join(", ");
        output.note(|page| page.warning(format!("The new list of variables leaves out {names}.")));
    }
    if kind.registration == Registration::BuiltIn {
        if args.label.is_some() {
            return Err(Error::usage(format!("{} is built in, so its label is fixed.", args.id)));
        }
        return owner.put(&format!("/source-settings/{}", escaped(&args.id)), &settings.into());
    }
    let mut change = json!({"route": settings});
    if let Some(label) = &args.label {
        change["label"] = label.as_str().into();
    }
    owner.post(&format!("{}/reconfigure", route(&args.id)), &change)
}

fn list(owner: &Owner, output: Output) -> Result {
    let sources = every_source(owner)?;
    let kinds = plexus_sources::kinds();
    let row = |source: &Value| {
        let kind = kinds.iter().filter(|kind| source["kind"] == kind.name);
        let settings = kind.flat_map(|kind| &kind.settings);
        let words: Vec<String> = settings.filter_map(|setting| shown(setting, source)).collect();
        let kind =
            if source["builtIn"] == true { "built in".into() } else { plain(&source["kind"]) };
        let status =
            if source["enabled"] == false { "disabled".into() } else { plain(&source["status"]) };
        [plain(&source["id"]), kind, status, plain(&source["label"]), words.join(" ")]
    };
    output.show(&json!({"sources": sources}), |page| {
        page.table(&["ID", "KIND", "STATUS", "LABEL", "SETTINGS"], sources.iter().map(row));
    })
}

/// Variables show by name alone, since their values may be credentials.
fn shown(setting: &Setting, source: &Value) -> Option<String> {
    let beside_route = source.get(setting.key).filter(|_| setting.key == SECRET_REF);
    let text = match (setting.shape, beside_route.unwrap_or(&source["route"][setting.key])) {
        (_, Value::Null) => return None,
        (Shape::Variables | Shape::Environment, Value::Object(all)) => {
            all.keys().cloned().collect::<Vec<_>>().join(",")
        }
        (_, value) => plain(value),
    };
    Some(format!("{}={text}", flag_of(setting)))
}

fn own_secret_name(id: &str) -> String {
    format!("{id}-api-key")
}

/// Managed and built-in sources in one shape, each with its health.
fn every_source(owner: &Owner) -> Result<Vec<Value>> {
    let listed = |route: &str| view::<Vec<Value>>(&owner.get(route)?["sources"]);
    let (managed, built_in) = (listed("/sources")?, listed("/source-settings")?);
    let merge = |health: Value| {
        let id = &health["id"];
        let same = |source: &&Value| source["id"] == *id;
        let mut source = managed.iter().find(same).cloned().unwrap_or_else(|| {
            let settings = built_in.iter().find(same).map(|source| &source["settings"]);
            json!({"id": id, "kind": id, "builtIn": true, "route": settings})
        });
        source["label"] = health["label"].clone();
        source["enabled"] = health["enabled"].clone();
        source["status"] = health["status"].clone();
        source
    };
    Ok(listed("/health")?.into_iter().map(merge).collect())
}

fn route(id: &str) -> String {
    format!("/sources/{}", escaped(id))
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
