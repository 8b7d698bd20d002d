//! `plexus <capability id>` and `plexus <skill id>`.

use std::{io, time::Duration};

use plexus_gateway::words;
use plexus_wire::{
    CallLine, CallRequest, CallStage, ErrorBody, ManifestEntry, SiteGrantView, Words,
};
use serde_json::Map;

use super::{
    entries, help,
    identity::AgentIdentity,
    interrupt::CtrlCHandler,
    result,
    submit::{self, LastLine},
};
use crate::{client::GatewayClient, prelude::*};

/// How often a long run shows that it is alive.
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);

/// `help::OPTIONS` describes these, beside the capability's own values.
#[derive(clap::Parser)]
#[command(name = "plexus", disable_help_flag = true, allow_negative_numbers = true)]
pub struct Args {
    id: String,
    values: Vec<String>,
    #[arg(last = true)]
    literals: Vec<String>,
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    #[arg(long, value_name = "KEY")]
    stdin: Option<String>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    #[arg(long)]
    no_wait: bool,
    #[arg(long, value_name = "SECONDS", conflicts_with = "no_wait")]
    wait: Option<u32>,
    #[arg(long = "async")]
    in_background: bool,
    #[arg(long, value_name = "RUN", conflicts_with_all = ["values", "literals", "input", "stdin"])]
    resume: Option<String>,
    #[arg(long)]
    json: bool,
    #[arg(long, short)]
    help: bool,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let client = AgentIdentity::current()?.client();
    if args.help {
        return describe(&client, &args.id, output);
    }
    let call = match &args.resume {
        Some(run) => {
            CallRequest { id: args.id.clone(), follow: Some(run.clone()), ..CallRequest::default() }
        }
        None => new_call(args).map_err(Error::usage)?,
    };
    let given = call.input.iter().flat_map(Map::keys).chain(&args.stdin);
    let given = Vec::from_iter(given.cloned());
    make(&client, call, args, output).map_err(|mut error| {
        let reason = error.to_json()["error"]["detail"]["reason"].take();
        let is_about_a_path =
            ["not_found", "path_confinement", "wrong_kind"].map(Some).contains(&reason.as_str());
        if (error.exit == Exit::Usage || is_about_a_path)
            && let Some(note) = describe_values(&client, args, &given)
        {
            error.message = format!("{} {note}", error.message);
        }
        error
    })
}

/// See [`words::describe_unnamed`].
fn describe_values(client: &GatewayClient, args: &Args, given: &[String]) -> Option<String> {
    if args.values.len() + args.literals.len() < 2 {
        return None;
    }
    let entries = entries::fetch(client, args.id.split('.').next()).ok()?.entries;
    let io = entries.into_iter().find(|entry| entry.id == args.id)?.io?;
    words::describe_unnamed(&words::fields(&io.input), given, (&args.values, &args.literals))
}

fn make(client: &GatewayClient, call: CallRequest, args: &Args, output: Printer) -> Result {
    let seconds = if args.no_wait { Some(0) } else { args.wait };
    let timeout = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let interrupt = CtrlCHandler::watch(client.clone(), output)?;
    let last = submit::call(client, call, timeout, |line| {
        interrupt.follow(line);
        if line.state == CallStage::Running || seconds != Some(0) {
            report(&args.id, line, output);
        }
    });
    interrupt.finish();
    let last = match last? {
        LastLine::Call(line) => *line,
        LastLine::Skill(line) => return print_entry(&line.entry, &[], output),
    };
    let error = last.reply.error.as_ref();
    if error.is_some_and(|error| error.code == "unknown_capability") && args.resume.is_none() {
        return unknown(client, &args.id);
    }
    if let Some(at) = last.reply.ran_at.map(local_time)
        && error.and_then(ErrorBody::detail_reason) != Some("changed_since_run")
    {
        let note =
            format!("This is the stored answer to the identical call of {at}. Nothing ran now.");
        output.note(|page| page.line(note));
    }
    result::print(&submit::accepted(last)?, output)
}

fn describe(client: &GatewayClient, id: &str, output: Printer) -> Result {
    let of_source = entries::fetch(client, id.split('.').next())?;
    match of_source.entries.iter().find(|entry| entry.id == id) {
        Some(entry) => print_entry(entry, &of_source.sites, output),
        None => unknown(client, id),
    }
}

/// A skill's text, or a capability's help.
fn print_entry(entry: &ManifestEntry, sites: &[SiteGrantView], output: Printer) -> Result {
    match &entry.body {
        Some(skill) => output.document(entry, &skill.markdown),
        None => output.show(entry, |page| help::draw(entry, sites, page)),
    }
}

fn new_call(args: &Args) -> Result<CallRequest, String> {
    let stdin = || {
        io::read_to_string(io::stdin()).map_err(|cause| {
            format!(
                "Standard input cannot be read as text: {cause}. Pipe bytes through `base64` first."
            )
        })
    };
    let object = |text: &str| {
        serde_json::from_str(text).map_err(|cause| format!("--input is no JSON object: {cause}."))
    };
    let input = match args.input.as_deref() {
        None => Map::new(),
        Some("-") if args.stdin.is_some() => return Err("Standard input can be read once.".into()),
        Some("-") => object(&stdin()?)?,
        Some(text) => object(text)?,
    };
    let piped = args.stdin.clone().map(|key| stdin().map(|text| (key, text))).transpose()?;
    Ok(CallRequest {
        id: args.id.clone(),
        input: Some(input),
        words: Words { values: args.values.clone(), literals: args.literals.clone(), piped },
        purpose: args.purpose.clone(),
        in_background: args.in_background,
        ..CallRequest::default()
    })
}

/// Says what the command waits for.
fn report(capability: &str, line: &CallLine, output: Printer) {
    let (id, request) = (line.call_id.as_deref().unwrap_or_default(), submit::pending_id(line));
    output.note(|page| {
        if line.reply.joined {
            page.line("This joins the identical call that came first. They run once.");
        }
        if line.state == CallStage::Waiting {
            page.line(format!("Waiting for the owner to approve {request}. Only they can, so ask your person to. Ctrl-C withdraws it."));
        } else if line.in_background {
            page.line(format!("Waiting for {id}. Ctrl-C cancels it."));
            let again = format!("`plexus {capability} --resume {id}`");
            page.line(format!("If this command is killed, {again} gets the result."));
        }
    });
    if line.state == CallStage::Running {
        std::thread::spawn(move || {
            for minutes in 1.. {
                std::thread::sleep(REMINDER_INTERVAL);
                let waited = count(minutes, "minute");
                output.note(|page| page.line(format!("Still running after {waited}.")));
            }
        });
    }
}

/// An agent cannot tell an id that it was not given from one that does not exist.
fn unknown(client: &GatewayClient, id: &str) -> Result {
    let entries = entries::fetch(client, None)?.entries;
    let ids = entries.iter().map(|entry| &entry.id);
    let nearest = ids.map(|known| (strsim::osa_distance(id, known), known)).min();
    let advice = match nearest {
        Some((..=2, known)) => format!("Did you mean `{known}`?"),
        _ => "`plexus list` shows what you have.".into(),
    };
    let message = format!("You have no capability or skill `{id}`. {advice}");
    let error = ErrorBody::new("unknown_capability", &message);
    Err(Error::failed(message).with_reply(&json!({"id": id, "ok": false, "error": error})))
}
