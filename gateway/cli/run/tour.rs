//! What the demo does and says. A new source joins with a pattern, a read and a suggestion.

use std::{sync::mpsc, thread};

use plexus_protocol::limits::CONSOLE_LINK_MOST_MINUTES;
use serde_json::{Value, json};

use super::demo::Layout;
use crate::{
    agent::{enroll::enroll, result, submit},
    client::Client,
    error::{Error, Exit, Result},
    owner::{Owner, agents, subset::Terms},
    print::{Output, Page, plain},
    shell::quote,
};

pub const AGENT: &str = "demo";
const PATTERNS: [&str; 5] = ["obsidian.*", "workspace.*", "apple-*", "shortcuts.*", "browser.*"];

const WRITE_PATH: &str = "shopping.md";
const WRITE_CONTENT: &str = "# Shopping\n\n- twine\n- six tomato stakes\n";

/// Each is a caption, a capability and its input.
fn reads() -> [(&'static str, &'static str, Value); 4] {
    [
        ("It searches the vault", "obsidian.vault.search", json!({"query": "tomato"})),
        ("It reads a note", "obsidian.vault.read", json!({"path": "Garden/Tomatoes.md"})),
        (
            "It reads a day of the calendar",
            "apple-calendar.events.list",
            json!({"start": "2026-01-13", "end": "2026-01-13"}),
        ),
        ("It finds the newest mail", "apple-mail.messages.search", json!({"limit": 3})),
    ]
}

/// Each is a caption and a command, in an order in which they all succeed.
fn suggestions(layout: &Layout, pending_id: &str) -> Vec<(&'static str, String)> {
    let plexus = quote(&layout.launcher.to_string_lossy());
    vec![
        ("As the owner, see the request and its diff", format!("{plexus} approvals")),
        ("Approve it, which writes the file", format!("{plexus} approve {pending_id}")),
        ("As the agent, read it back", format!("{plexus} workspace.read {WRITE_PATH}")),
        ("Read one of the messages", format!("{plexus} apple-mail.message.read 101")),
        ("Search the bookmarks", format!("{plexus} browser.bookmarks.search tomatoes")),
        ("See what else the agent may use", format!("{plexus} list")),
        ("As the owner, see all that happened", format!("{plexus} audit")),
        ("See the workers and their sandboxes", format!("{plexus} status")),
    ]
}

pub fn give(layout: &Layout, output: Output) -> Result {
    let owner = Owner::of(layout.home.clone())?;
    let connected = agents::connect(&owner, AGENT, &PATTERNS.map(String::from), &Terms::default())?;
    let enrolled = enroll(owner.address(), &plain(&connected["code"]), &layout.agent_home)?;
    let agent = enrolled.identity.client();
    let mut steps = Vec::new();
    for (caption, id, input) in reads() {
        let reply =
            submit::call(&agent, json!({"id": id, "input": input}), None, |_| {})?.accepted()?;
        steps
            .push(json!({"caption": caption, "id": id, "input": input, "output": reply["output"]}));
    }
    let pending_id = ask_to_write(agent, layout, output)?;
    let next = suggestions(layout, &pending_id);
    let link =
        owner.post(&format!("/console/link?minutes={CONSOLE_LINK_MOST_MINUTES}"), &json!({}))?;
    let report = json!({
        "url": owner.address().to_string(),
        "consoleUrl": link["url"],
        "folder": layout.root.to_string_lossy(),
        "launcher": layout.launcher.to_string_lossy(),
        "agentId": AGENT,
        "steps": steps,
        "pendingId": pending_id,
        "next": next.iter().map(|(_, command)| command).collect::<Vec<_>>(),
    });
    output.show(&report, |page| {
        page.heading(format!("A throwaway Plexus runs at {}.", owner.address()));
        page.line(format!("The agent `{AGENT}` is connected to {}.", PATTERNS.join(", ")));
        page.line("The Apple apps, Shortcuts and the browser are fakes with sample data.");
        steps.iter().for_each(|step| draw_step(step, page));
        page.blank();
        page.heading(format!("It asks to write {WRITE_PATH}, and that waits for you."));
        page.line("Decide in the console. This link signs you in once:");
        page.command(plain(&link["url"]));
        page.blank();
        page.line("Or paste these into another terminal, one by one.");
        for (caption, command) in &next {
            page.blank();
            page.line(format!("{caption}:"));
            page.command(command);
        }
        page.blank();
        page.line("Ctrl-C ends the demo and removes its files.");
    })
}

/// Returns the request's id. The agent waits on, and the terminal says how its write ended.
fn ask_to_write(agent: Client, layout: &Layout, output: Output) -> Result<String> {
    let call = json!({
        "id": "workspace.write",
        "input": {"path": WRITE_PATH, "content": WRITE_CONTENT},
        "purpose": "The tomato note says that six plants still need stakes.",
    });
    let (file, (asked, request)) = (layout.workspace.join(WRITE_PATH), mpsc::channel());
    thread::spawn(move || {
        let tell =
            |line: &submit::Line| drop(asked.send(Ok(plain(&line.reply["error"]["pendingId"]))));
        let news = match submit::call(&agent, call, None, tell).and_then(submit::Line::accepted) {
            Ok(_) => format!(
                "You approved, and the agent's write is done: {} has changed.",
                file.display()
            ),
            Err(error) if error.exit == Exit::NoGateway => return,
            Err(error) => {
                let news = format!("The agent's write did not run. {error}");
                if asked.send(Err(error)).is_ok() {
                    return;
                }
                news
            }
        };
        let _ = output.aside(|page| {
            page.blank();
            page.message(news);
        });
    });
    request
        .recv()
        .unwrap_or_else(|_| Err(Error::failed("The demo's write ran without an approval.")))
}

fn draw_step(step: &Value, page: &mut Page) {
    page.blank();
    page.heading(format!("{}: {} {}", plain(&step["caption"]), plain(&step["id"]), step["input"]));
    match step["output"]["content"].as_str() {
        Some(content) => page.quote(content),
        None => result::draw(&step["output"], page),
    }
}
