//! `plexus enroll`.

use std::path::{Path, PathBuf};

use plexus_wire::{EnrollReply, EnrollRequest};

use super::identity::{self, AgentIdentity, CredentialFile};
use crate::{
    client::{GatewayAddress, GatewayClient},
    prelude::*,
};

#[derive(clap::Args)]
#[command(after_help = "\
The credential is saved under PLEXUS_AGENT_HOME (default ~/.plexus-agent).

Example:
  plexus enroll plx_enroll_... --gateway http://127.0.0.1:7100")]
pub struct Args {
    /// The code that `plexus agent connect` printed
    code: String,
    /// The gateway's URL [default: PLEXUS_GATEWAY, or 127.0.0.1 at PLEXUS_PORT or 7077]
    #[arg(long, value_name = "URL")]
    gateway: Option<GatewayAddress>,
}

pub struct EnrolledAgent {
    pub agent_id: String,
    pub identity: AgentIdentity,
    pub file: PathBuf,
}

pub fn run(args: &Args, output: Printer) -> Result {
    if identity::jail_folder().is_some() {
        return Err(Error::usage(
            "A jail cannot save a credential, so the code was not used. Ask the owner to run this \
             line outside the jail, and then to start `plexus run` anew.",
        ));
    }
    let gateway = match args.gateway {
        Some(gateway) => gateway,
        None => {
            let own = environment::port()?.filter(|port| *port != 0).map(GatewayAddress::at_port);
            identity::gateway_variable()?.or(own).unwrap_or_default()
        }
    };
    let folder = environment::agent_folder()?;
    let EnrolledAgent { agent_id, file, .. } = enroll(gateway, &args.code, &folder)?;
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

pub fn enroll(gateway: GatewayAddress, code: &str, folder: &Path) -> Result<EnrolledAgent> {
    let slot = CredentialFile::reserve(folder)?;
    let client = GatewayClient { address: gateway, base: "", credential: None, ticket: None };
    let request = EnrollRequest { code: code.trim().into() };
    let EnrollReply { pat, agent_id } = client.post("/agents/enroll", &request)?;
    let identity = AgentIdentity { gateway, pat };
    let file = slot.fill(&agent_id, &identity)?;
    Ok(EnrolledAgent { agent_id, identity, file })
}
