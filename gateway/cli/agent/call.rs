//! `plexus <capability id>` and `plexus <skill id>`.

use std::{io, time::Duration};

use plexus_gateway::words::Words;
use serde_json::{Map, Value, json};

use super::{
    entries::{self, Entry},
    help,
    identity::Identity,
    interrupt::Interrupt,
    result,
    submit::{self, Line, Stage},
};
use crate::{
    client::{Client, view},
    error::{Error, Result},
    print::{Output, count, local_time, plain},
};

/// How often a long run shows that it is alive.
const REMINDER: Duration = Duration::from_secs(60);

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

pub fn run(args: &Args, output: Output) -> Result {
    let client = Identity::current()?.client();
    if args.help {
        return describe(&client, &args.id, output);
    }
    let call = match &args.resume {
        Some(run) => json!({"id": args.id, "follow": run}),
        None => new_call(args).map_err(Error::usage)?,
    };
    let seconds = if args.no_wait { Some(0) } else { args.wait };
    let patience = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let interrupt = Interrupt::watch(client.clone(), output)?;
    let last = submit::call(&client, call, patience, |line| {
        interrupt.follow(line);
        if line.state == Stage::Running || seconds != Some(0) {
            report(&args.id, line, output);
        }
    });
    interrupt.finish();
    let last = last?;
    if last.state == Stage::Skill {
        return print_skill(&last.entry, output);
    }
    if last.reply["error"]["code"] == "unknown_capability" && args.resume.is_none() {
        return Err(unknown(&args.id, &entries::fetch(&client, None)?));
    }
    if let Some(at) = last.reply["ranAt"].as_str().map(local_time)
        && last.reply["error"]["detail"]["reason"] != "changed_since_run"
    {
        let note =
            format!("This is the stored answer to the identical call of {at}. Nothing ran now.");
        output.note(|page| page.line(note));
    }
    result::print(&last.accepted()?, output)
}

fn describe(client: &Client, id: &str, output: Output) -> Result {
    let of_source = entries::fetch(client, id.split('.').next())?;
    let Some(listed) = of_source.iter().find(|entry| entry["id"] == id) else {
        return Err(unknown(id, &entries::fetch(client, None)?));
    };
    let entry: Entry = view(listed)?;
    if entry.is_skill() {
        return print_skill(listed, output);
    }
    output.show(listed, |page| help::draw(&entry, page))
}

fn print_skill(entry: &Value, output: Output) -> Result {
    output.document(entry, &plain(&entry["body"]["markdown"]))
}

fn new_call(args: &Args) -> std::result::Result<Value, String> {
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
    Ok(json!({
        "id": args.id,
        "input": input,
        "words": Words { values: args.values.clone(), literals: args.literals.clone(), piped },
        "purpose": args.purpose,
        "async": args.in_background,
    }))
}

/// Says what the command waits for.
fn report(capability: &str, line: &Line, output: Output) {
    let (id, request) = (&line.call_id, plain(&line.reply["error"]["pendingId"]));
    output.note(|page| {
        if line.reply["joined"] == true {
            page.line("This joins the identical call that came first. They run once.");
        }
        if line.state == Stage::Waiting {
            page.line(format!("Waiting for the owner to approve {request}. Ctrl-C withdraws it."));
        } else if line.in_background {
            page.line(format!("Waiting for {id}. Ctrl-C cancels it."));
            let again = format!("`plexus {capability} --resume {id}`");
            page.line(format!("If this command is killed, {again} gets the result."));
        }
    });
    if line.state == Stage::Running {
        std::thread::spawn(move || {
            for minutes in 1.. {
                std::thread::sleep(REMINDER);
                let waited = count(minutes, "minute");
                output.note(|page| page.line(format!("Still running after {waited}.")));
            }
        });
    }
}

/// An agent cannot tell an id that it was not given from one that does not exist.
fn unknown(id: &str, entries: &[Value]) -> Error {
    let ids = entries.iter().filter_map(|entry| entry["id"].as_str());
    let nearest = ids.map(|known| (strsim::osa_distance(id, known), known)).min();
    let advice = match nearest {
        Some((..=2, known)) => format!("Did you mean `{known}`?"),
        _ => "`plexus list` shows what you have.".into(),
    };
    let message = format!("You have no capability or skill `{id}`. {advice}");
    let error = json!({"code": "unknown_capability", "message": message});
    Error::failed(message).with_reply(json!({"id": id, "ok": false, "error": error}))
}
