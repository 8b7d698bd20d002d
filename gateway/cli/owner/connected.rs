//! What `plexus agent connect` prints: the agent's access, and how to set the agent up.

use plexus_gateway::setup::CliProgram;
use plexus_wire::{ConnectReply, StartKind};

use super::{OwnerClient, agents::draw_access, grants, subset};
use crate::{jail, prelude::*, print::sanitize};

pub fn print(
    owner: &OwnerClient,
    program: &CliProgram,
    mut reply: ConnectReply,
    output: Printer,
) -> Result {
    // This terminal's `PATH` and variables tell more than those of a gateway run as a service.
    // The code is shown only once, so a failure here leaves the gateway's own text.
    if let Ok(paths) = jail::settings::private_paths() {
        reply.setup = program.setup(&reply.agent_id, &reply.code, owner.address.port(), &paths);
    }
    let subset = subset::fetch(owner, &reply.agent_id)?;
    reply.warnings.extend(subset::uneven_limits(owner, &subset));
    let ConnectReply { agent_id: agent, setup, .. } = &reply;
    let (enroll, setup) = (&setup.enroll, &setup.client);
    let grants = grants::fetch(owner, Some(agent))?;
    output.show(&extended(&reply, json!({"command": enroll})), |page| {
        draw_access(&subset, &grants, page);
        reply.warnings.iter().for_each(|warning| page.warning(warning));
        page.blank();
        let expiry = local_time(reply.expires_at);
        page.line(format!(
            "First run this line, which enrolls {agent}. It works once, until {expiry}."
        ));
        page.command(enroll);
        page.blank();
        page.line("Then, for MCP, add Plexus to its client. These hold no secret.");
        page.line("Claude Code:");
        page.command(&setup.claude_code);
        page.line("Codex:");
        page.command(&setup.codex);
        page.line("Claude Desktop, or another client's JSON config:");
        page.command(sanitize::json(&setup.json.to_string()));
        page.line("Claude Desktop shows that file under Settings > Developer > Edit Config.");
        page.blank();
        page.line("An app that runs no commands needs only a restart now.");
        if setup.start.kind == StartKind::Settings {
            page.line("Let the sandbox of Claude Code or Codex keep it out of Plexus's folders.");
            return jail::settings::draw(&setup.start, page);
        }
        page.line("Start any other in its project's folder, in a jail that hides the rest:");
        page.command(&setup.start.claude_code);
        page.command(&setup.start.codex);
    })
}
