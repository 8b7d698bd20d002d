//! The task with Playwright MCP, whose results name a file that holds the page.

use serde_json::{Value, json};

use super::{
    player::{BrowserHome, Cost, Player, after, before, first_word},
    task::{CITY, Control, DETAILS, EMAIL, HOTEL, PASSWORD},
};
use crate::{Result, stdio::McpClient};

const CONTROLS: &str = "textbox|searchbox|combobox|checkbox|button";

/// The first takes fewer calls, and the second fewer bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Looking {
    AtWholePages,
    ByFinding,
}

pub fn play(origin: &str, looking: Looking) -> Result<Cost> {
    let home = BrowserHome::new()?;
    let mut player = Player::new(McpClient::start(home.peer("playwright-mcp"))?);
    let look = |player: &mut Player, said: &str, wanted: &str| match looking {
        Looking::AtWholePages => {
            player.read_file(&home.path().join(first_word(after(said, "[Snapshot](")?)))
        }
        Looking::ByFinding => player.call("browser_find", &json!({ "regex": wanted })),
    };
    let enter = |target, text| json!({ "target": target, "text": text, "submit": true });

    let said = player.call("browser_navigate", &json!({ "url": origin }))?;
    let page = look(&mut player, &said, CONTROLS)?;
    let email = json!({ "target": target(&page, "textbox", "Email")?, "text": EMAIL });
    player.call("browser_type", &email)?;
    let said =
        player.call("browser_type", &enter(target(&page, "textbox", "Password")?, PASSWORD))?;

    let page = look(&mut player, &said, CONTROLS)?;
    let said = player.call("browser_type", &enter(target(&page, "searchbox", "City")?, CITY))?;

    let mut page = look(&mut player, &said, HOTEL)?;
    let cell = format!("cell \"{HOTEL}\"");
    if looking == Looking::ByFinding {
        // The lines around the match end before the row's link.
        let row = before(&page, &cell)?.rsplit("- row [ref=").next().map(first_word);
        page = player.call("browser_snapshot", &json!({ "target": row }))?;
    }
    let link = target(after(&page, &cell)?, "link", "Book")?;
    let said = player.call("browser_click", &json!({ "target": link }))?;

    let page = look(&mut player, &said, CONTROLS)?;
    let field = |(name, control, value)| {
        let role = match control {
            Control::Text | Control::Date => "textbox",
            Control::Select => "combobox",
            Control::Checkbox => "checkbox",
        };
        Ok(
            json!({ "target": target(&page, role, name)?, "name": name, "type": role, "value": value }),
        )
    };
    let fields = DETAILS.into_iter().map(field).collect::<Result<Value>>()?;
    player.call("browser_fill_form", &json!({ "fields": fields }))?;
    let said =
        player.call("browser_click", &json!({ "target": target(&page, "button", "Book now")? }))?;
    ensure!(said.contains("\"confirm\" dialog"), "no dialog in: {said}");
    player.call("browser_handle_dialog", &json!({ "accept": true }))?;

    // That result names no file.
    let page = match looking {
        Looking::AtWholePages => player.call("browser_snapshot", &json!({}))?,
        Looking::ByFinding => player.call("browser_find", &json!({ "text": "reference" }))?,
    };
    player.finish(&page)
}

/// From a line such as `- textbox "Email" [ref=e13]`.
fn target(page: &str, role: &str, name: &str) -> Result<String> {
    Ok(first_word(after(after(page, &format!("{role} \"{name}\""))?, "[ref=")?).into())
}
