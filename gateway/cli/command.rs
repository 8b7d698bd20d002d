//! The tree of commands, and which module runs each.

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};
use clap_complete::Shell;
use serde_json::json;

use crate::{
    agent::{call, enroll, list, mcp},
    browser, doctor,
    error::{Error, Exit, Result},
    jail,
    owner::{
        agents, approvals, audit, changes, console, decide, exclusions, exposure, grants, key,
        passphrase, pause, prompt, sources, status, undo,
    },
    print::Printer,
    service,
    serving::{demo, serve},
};

const OVERVIEW: &str = "\
Try it on sample data:
  plexus demo

As the owner:
  plexus serve --vault ~/Notes --edit --workspace ~/Drafts
  plexus agent connect claude 'obsidian.*' 'obsidian-edit.*' 'workspace.*'
  plexus run --agent claude -- claude
  plexus console
  plexus approvals --review
  plexus changes
  plexus undo --agent claude --since 1h
  plexus doctor

As an agent:
  plexus enroll CODE
  plexus list
  plexus obsidian.vault.find --help       what a capability takes
  plexus obsidian.vault.find tomatoes     call it
  plexus obsidian.vault.how-to-cite       read a skill
  plexus mcp                              all of it as MCP tools

Exit codes: 0 done, 1 failed, 2 not enrolled, 64 usage, 69 no gateway,
75 still pending, 77 denied or locked.";

const INPUTS_ARE_NO_FLAGS: &str = "
A capability's inputs are not flags. Give them in order or as key=value, such as addTags=garden
or 'content=- milk'. --help lists the keys.";

/// A local gateway between AI agents and your notes and tools.
#[derive(Parser)]
#[command(name = "plexus", version, after_help = OVERVIEW, max_term_width = 100)]
#[command(override_usage = "plexus <COMMAND>\n       plexus <CAPABILITY ID> [VALUES]...")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    /// Print JSON, errors included
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Read the owner's passphrase from the first line of standard input
    #[arg(long, global = true, display_order = 901)]
    passphrase_stdin: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway
    Serve(serve::Args),
    /// Run a throwaway gateway on sample data, with a short tour
    Demo(demo::Args),
    /// Run the gateway in the background, from login on
    Service(service::Args),
    /// Open the console in your browser, signed in
    Console(console::Args),
    /// Show the gateway, its sources and what waits for you
    Status,
    /// Try each source for real, and say how to mend what fails
    Doctor(doctor::Args),
    /// Add, change and remove what agents can reach
    #[command(subcommand)]
    Source(sources::Command),
    /// Store passwords for agents to sign in with, or set up the extension for your Chrome
    #[command(subcommand)]
    Browser(browser::Command),
    /// Connect agents and choose what each may use
    #[command(subcommand)]
    Agent(agents::Command),
    /// Show what is kept private, and whether it is still in place
    Exclusions(exclusions::Args),
    /// Start an agent in a jail that shows it only its project
    Run(jail::Args),
    /// Show the requests that wait for you, with their previews
    Approvals(approvals::Args),
    /// Run waiting requests
    Approve(decide::ApproveArgs),
    /// Refuse waiting requests
    Deny(decide::DenyArgs),
    /// Show what agents have changed in your files, with diffs
    Changes(changes::Args),
    /// Take back a change, or an agent's recent changes
    Undo(undo::Args),
    /// Refuse every call and stop all that runs, until you resume
    Pause,
    /// End a pause
    Resume,
    /// Show or revoke what agents may do without asking
    Grants(grants::Args),
    /// Show every capability, and whether it is exposed
    Capabilities,
    /// Hide capabilities from every agent
    Hide(exposure::Args),
    /// Expose hidden capabilities again
    Expose(exposure::Args),
    /// Show, verify or export the record of what happened
    Audit(audit::Args),
    /// Choose the passphrase that keeps agents from approving themselves
    #[command(subcommand)]
    Passphrase(passphrase::Command),
    /// Manage the owner key
    #[command(subcommand)]
    Key(key::Command),
    /// As an agent: trade a one-time code for a credential
    Enroll(enroll::Args),
    /// As an agent: show the capabilities and skills that you may use
    List,
    /// As an agent: serve your capabilities as MCP tools, over standard input and output
    Mcp,
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  plexus completions zsh > ~/.zfunc/_plexus")]
    Completions { shell: Shell },
}

pub fn run(arguments: &[OsString]) -> ExitCode {
    let options = || arguments.iter().skip(1).take_while(|argument| *argument != "--");
    let output = Printer { json: options().any(|argument| argument == "--json") };
    let first = options().find(|argument| *argument != "--json");
    let is_call = first.is_some_and(names_an_entry);
    let outcome = if is_call {
        call::Args::try_parse_from(arguments).map(|args| call::run(&args, output).map(success))
    } else {
        // Left in, `--json` would count as a flag of `audit`, which conflicts with its subcommands.
        let (ours, rest) = arguments.split_at(arguments.len().min(1 + options().count()));
        let others = ours.iter().filter(|argument| *argument != "--json").chain(rest);
        CommandLine::try_parse_from(others).map(|cli| dispatch(cli, output))
    };
    match outcome {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            output.error(&error);
            ExitCode::from(error.exit as u8)
        }
        Err(unparsed) => explain(&unparsed, is_call, output),
    }
}

/// Every capability and skill id holds a dot, and no command does.
fn names_an_entry(argument: &OsString) -> bool {
    argument.to_str().is_some_and(|text| text.contains('.') && !text.starts_with('-'))
}

fn success((): ()) -> ExitCode {
    ExitCode::SUCCESS
}

fn dispatch(line: CommandLine, output: Printer) -> Result<ExitCode> {
    if line.passphrase_stdin {
        prompt::read_piped()?;
    }
    let outcome = match line.command {
        Command::Run(args) => return jail::run(&args, output),
        Command::Serve(args) => serve::run(&args, output),
        Command::Demo(args) => demo::run(&args, output),
        Command::Service(args) => service::run(&args, output),
        Command::Console(args) => console::run(&args, output),
        Command::Status => status::run(output),
        Command::Doctor(args) => doctor::run(&args, output),
        Command::Source(command) => sources::run(command, output),
        Command::Browser(command) => browser::run(&command, output),
        Command::Agent(command) => agents::run(command, output),
        Command::Exclusions(args) => exclusions::run(&args, output),
        Command::Approvals(args) => approvals::list(&args, output),
        Command::Approve(args) => decide::approve(&args, output),
        Command::Deny(args) => decide::deny(&args, output),
        Command::Changes(args) => changes::run(&args, output),
        Command::Undo(args) => undo::run(args, output),
        Command::Pause => pause::run(true, output),
        Command::Resume => pause::run(false, output),
        Command::Grants(args) => grants::run(args, output),
        Command::Capabilities => exposure::list(output),
        Command::Hide(args) => exposure::switch(&args, false, output),
        Command::Expose(args) => exposure::switch(&args, true, output),
        Command::Audit(args) => audit::run(args, output),
        Command::Passphrase(command) => passphrase::run(command, output),
        Command::Key(command) => key::run(&command, output),
        Command::Enroll(args) => enroll::run(&args, output),
        Command::List => list::run(output),
        Command::Mcp => mcp::run(),
        Command::Completions { shell } => completions(shell, output),
    };
    outcome.map(success)
}

fn completions(shell: Shell, output: Printer) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "plexus", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.document(&json!({"shell": shell.to_string(), "script": script}), &script)
}

/// clap would exit with 2, which here means "not enrolled".
fn explain(unparsed: &clap::Error, is_call: bool, output: Printer) -> ExitCode {
    if matches!(unparsed.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        // Only a closed pipe can make this fail.
        let _ = unparsed.print();
        return ExitCode::SUCCESS;
    }
    let mut message = unparsed.render().to_string();
    if is_call && unparsed.kind() == ErrorKind::UnknownArgument {
        message.push_str(INPUTS_ARE_NO_FLAGS);
    }
    output.usage(&Error::usage(message));
    ExitCode::from(Exit::Usage as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flag_of_any_source_collides_with_another_flag() {
        CommandLine::command().debug_assert();
        call::Args::command().debug_assert();
    }
}
