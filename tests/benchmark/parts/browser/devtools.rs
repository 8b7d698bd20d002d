//! The task with Chrome DevTools MCP, whose actions can return the page.

use serde_json::{Value, json};

use super::{
    player::{BrowserHome, Cost, Player, after, before},
    task::{CITY, Control, DETAILS, EMAIL, HOTEL, PASSWORD},
};
use crate::{Result, stdio::McpClient};

pub fn play(origin: &str) -> Result<Cost> {
    let home = BrowserHome::new()?;
    let mut command = home.peer("chrome-devtools-mcp");
    command.args(["--no-usage-statistics", "--no-performance-crux"]);
    command.env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1");
    let mut player = Player::new(McpClient::start(command)?);

    let pages = player.call("new_page", &json!({ "url": origin }))?;
    let selected = before(&pages, "[selected]")?.lines().last().unwrap_or_default();
    let page_id: u64 = selected.split(':').next().unwrap_or_default().parse()?;
    let mut call = |tool: &str, mut arguments: Value| {
        arguments["pageId"] = page_id.into();
        player.call(tool, &arguments)
    };
    let click = |uid: String| json!({ "uid": uid, "includeSnapshot": true });

    let page = call("take_snapshot", json!({}))?;
    let account = [("Email", Control::Text, EMAIL), ("Password", Control::Text, PASSWORD)];
    call("fill_form", form(&page, &account)?)?;
    let page = call("click", click(uid(&page, "button", "Sign in")?))?;

    call("fill", json!({ "uid": uid(&page, "searchbox", "City")?, "value": CITY }))?;
    let page = call("click", click(uid(&page, "button", "Search")?))?;
    let page = call("click", click(uid(after(&page, HOTEL)?, "link", "Book")?))?;

    call("fill_form", form(&page, &DETAILS)?)?;
    let said = call("click", click(uid(&page, "button", "Book now")?))?;
    ensure!(said.contains("Open dialog"), "no dialog in: {said}");
    call("handle_dialog", json!({ "action": "accept" }))?;
    // That call returns before the next page has loaded. This one waits, and returns the page.
    let page = call("wait_for", json!({ "text": ["reference"] }))?;
    player.finish(&page)
}

fn form(page: &str, fields: &[(&str, Control, &str)]) -> Result<Value> {
    let element = |&(name, control, value): &(&str, Control, &str)| {
        let role = match control {
            Control::Text => "textbox",
            Control::Date => "Date",
            Control::Select => "combobox",
            Control::Checkbox => "checkbox",
        };
        Ok(json!({ "uid": uid(page, role, name)?, "value": value }))
    };
    Ok(json!({ "elements": fields.iter().map(element).collect::<Result<Value>>()? }))
}

/// From a line such as `uid=1_16 textbox "Email" required`.
fn uid(page: &str, role: &str, name: &str) -> Result<String> {
    let control = format!(" {role} \"{name}\"");
    let line = page.lines().find(|line| line.contains(&control)).unwrap_or(page);
    Ok(after(before(line, &control)?, "uid=")?.into())
}
