//! `plexus enroll`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::identity::{self, Identity, Slot};
use crate::{
    client::{Address, Client, REPLY_TIME, view},
    environment,
    error::Result,
    print::Output,
    shell,
};

#[derive(clap::Args)]
#[command(after_help = "\
The credential is saved under PLEXUS_AGENT_HOME (default ~/.plexus-agent).

Example:
  plexus enroll plx_enroll_... --gateway http://127.0.0.1:7100")]
pub struct Args {
    /// The code that `plexus agent connect` printed
    code: String,
    /// The gateway's URL [default: PLEXUS_GATEWAY, or http://127.0.0.1:7077]
    #[arg(long, value_name = "URL")]
    gateway: Option<Address>,
}

pub struct Enrolled {
    pub agent_id: String,
    pub identity: Identity,
    pub file: PathBuf,
}

pub fn run(args: &Args, output: Output) -> Result {
    let gateway = match args.gateway {
        Some(gateway) => gateway,
        None => identity::gateway_variable()?.unwrap_or_default(),
    };
    let folder = environment::agent_folder()?;
    let Enrolled { agent_id, file, .. } = enroll(gateway, &args.code, &folder)?;
    let shared = identity::enrolled_agents(&folder)?.len() > 1;
    let file = file.to_string_lossy();
    let report =
        json!({"ok": true, "agentId": agent_id, "gateway": gateway.to_string(), "file": file});
    output.show(&report, |page| {
        page.line(format!("Enrolled as {agent_id}. The credential is in {file}."));
        if shared {
            page.line("Other agents are enrolled here too, so name yourself in each command:");
            page.command(format!("PLEXUS_AGENT_ID={agent_id} {} list", shell::program()));
        } else {
            page.line("See what you may use:");
            page.command(format!("{} list", shell::program()));
        }
    })
}

pub fn enroll(gateway: Address, code: &str, folder: &Path) -> Result<Enrolled> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Issued {
        pat: String,
        agent_id: String,
    }
    let slot = Slot::reserve(folder)?;
    let client = Client { address: gateway, credential: None };
    let body = json!({"code": code.trim()});
    let reply = client.send(Method::POST, "/agents/enroll", Some(&body), Some(REPLY_TIME))?;
    let Issued { pat, agent_id } = view(&reply.accepted()?)?;
    let identity = Identity { gateway, pat };
    let file = slot.fill(&agent_id, &identity)?;
    Ok(Enrolled { agent_id, identity, file })
}
