//! `plexus source tools`.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use similar::TextDiff;

use super::Owner;
use crate::{
    client::{escaped, view},
    error::{Error, Result},
    print::{Output, Page},
    shell,
};

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Accept a tool as you saw it. The listing prints this for you. May be repeated
    #[arg(long, value_name = "TOOL=DIGEST")]
    accept: Vec<String>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    state: String,
    read: bool,
    pinned: Option<Value>,
    current: Option<Value>,
    digest: Option<String>,
}

pub fn run(owner: &Owner, args: &Args, output: Output) -> Result {
    let route = format!("/sources/{}/tools", escaped(&args.id));
    if !args.accept.is_empty() {
        let reply = owner.post(&format!("{route}/accept"), &json!({ "tools": seen(args)? }))?;
        return output
            .show(&reply, |page| page.line("Accepted. Grants that had ended stay ended."));
    }
    let reply = owner.get(&route)?;
    let tools: Vec<Tool> = view(&reply["tools"])?;
    output.show(&reply, |page| {
        if let Some(cause) = reply["stale"].as_str() {
            page.warning("These are the tools as last listed.");
            page.message(format!("  {cause}"));
        }
        let row = |tool: &Tool| {
            [tool.name.clone(), if tool.read { "read" } else { "write" }.into(), tool.state.clone()]
        };
        page.table(&["TOOL", "COUNTS AS", "STATE"], tools.iter().map(row));
        tools.iter().for_each(|tool| draw_change(page, &args.id, tool));
    })
}

fn seen(args: &Args) -> Result<Map<String, Value>> {
    let pairs = args.accept.iter().map(|pair| {
        let (name, digest) = pair.split_once('=')?;
        Some((name.to_owned(), digest.into()))
    });
    pairs.collect::<Option<_>>().ok_or_else(|| {
        Error::usage(format!(
            "--accept takes TOOL=DIGEST. `plexus source tools {}` shows each change with its digest.",
            args.id
        ))
    })
}

fn draw_change(page: &mut Page, id: &str, tool: &Tool) {
    let Some(digest) = &tool.digest else { return };
    let text = |definition: &Option<Value>| {
        definition.as_ref().map(|definition| format!("{definition:#}\n")).unwrap_or_default()
    };
    let (pinned, current) = (text(&tool.pinned), text(&tool.current));
    page.blank();
    page.heading(format!("{} is {}, and withheld", tool.name, tool.state));
    let diff = TextDiff::from_lines(&pinned, &current);
    page.diff(&diff.unified_diff().header("pinned", "current").to_string());
    page.line("To accept this:");
    let accept = shell::quote(&format!("--accept={}={digest}", tool.name));
    page.command(format!("{} source tools {} {accept}", shell::program(), shell::quote(id)));
}
