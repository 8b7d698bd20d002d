//! `plexus <capability id>` and `plexus <skill id>`.

use std::{io, time::Duration};

use plexus_protocol::limits::{BODY_BYTES, size_in_words};
use serde_json::{Map, Value, json};

use super::{
    background, help,
    identity::Identity,
    input, result,
    schema::{self, Field},
    session::{Entry, Session},
    wait,
};
use crate::{
    client::view,
    error::{Error, Result},
    print::{Output, plain},
};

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
    let mut session = Session::open(Identity::current()?)?;
    let Some(listed) = session.entries.iter().find(|entry| entry["id"] == args.id) else {
        return Err(unknown(&args.id, &session.entries));
    };
    let entry: Entry = view(listed)?;
    if entry.is_skill() {
        return output.document(listed, &plain(&entry.body["markdown"]));
    }
    if args.help {
        return output.show(listed, |page| help::draw(&entry, page));
    }
    if let Some(run) = &args.resume {
        return result::print(&background::follow(&mut session, &entry.id, run, output)?, output);
    }
    let fields = schema::fields(&entry.io["input"]);
    let input = read_input(args, &fields).map_err(|cause| {
        Error::usage(format!("{cause} Usage: {}", help::usage(&entry.id, &fields)))
    })?;
    let mut call = json!({"id": entry.id, "input": input});
    if let Some(purpose) = &args.purpose {
        call["purpose"] = purpose.as_str().into();
    }
    if entry.long_running || args.in_background {
        call["async"] = true.into();
    }
    // The gateway would hang up in the middle of the body, which reads as an unknown outcome.
    if call.to_string().len() > BODY_BYTES {
        let limit = size_in_words(BODY_BYTES);
        return Err(Error::failed(format!("The call is over the limit of {limit}.")));
    }
    let seconds = if args.no_wait { Some(0) } else { args.wait };
    let patience = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let mut reply = wait::invoke(&mut session, &call, patience, output)?;
    if let Some(run) = background::begun(&reply) {
        reply = background::follow(&mut session, &entry.id, &run, output)?;
    }
    result::print(&reply, output)
}

fn read_input(args: &Args, fields: &[Field]) -> std::result::Result<Map<String, Value>, String> {
    let stdin = || {
        io::read_to_string(io::stdin())
            .map_err(|cause| format!("Standard input cannot be read as text: {cause}."))
    };
    let object = |text: &str| {
        serde_json::from_str(text).map_err(|cause| format!("--input is no JSON object: {cause}."))
    };
    let mut given = match args.input.as_deref() {
        None => Map::new(),
        Some("-") if args.stdin.is_some() => return Err("Standard input can be read once.".into()),
        Some("-") => object(&stdin()?)?,
        Some(text) => object(text)?,
    };
    if let Some(key) = &args.stdin {
        let field = fields.iter().find(|field| field.name == *key);
        let field = field.ok_or_else(|| format!("There is no `{key}`."))?;
        input::set(&mut given, field, &stdin()?)?;
    }
    input::build(fields, given, &args.values, &args.literals)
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
