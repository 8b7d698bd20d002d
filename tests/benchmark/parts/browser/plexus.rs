//! The task with Plexus. The agent may look at pages, and needs the owner for all else.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use super::{
    player::{BrowserHome, Cost, Player, after, first_word},
    task::{CITY, Control, DETAILS, EMAIL, HOTEL, PASSWORD},
};
use crate::{
    Result,
    client::{Client, rows, text},
    gateway::Gateway,
    place::Place,
    stdio::McpClient,
};

const OWNERS_PAUSE: Duration = Duration::from_millis(10);

/// Also returns how many decisions the owner made.
pub fn play(origin: &str) -> Result<(Cost, u64)> {
    let (place, home) = (Place::new()?, BrowserHome::new()?);
    let browser = home.browser();
    let variables = [("PLEXUS_BROWSER_CONTROL_BINARY", &*browser.to_string_lossy())];
    let gateway = Gateway::start_with(&place, &variables)?;
    let passwords = json!({ "stays": { "origin": origin, "value": PASSWORD } });
    let settings = json!({ "origins": [origin], "passwords": passwords });
    gateway.owner.put("/source-settings/browser-control", &settings)?;
    let ids =
        ["snapshot", "navigate", "click", "fill"].map(|it| format!("browser-control.page.{it}"));
    let ids = ids.each_ref().map(String::as_str);
    let pat = gateway.enroll_with("traveller", &ids[1..], &ids[..1])?;
    let player = Player::new(McpClient::plexus(&place, &gateway, &pat)?);

    thread::scope(|scope| {
        let (agent, mut decisions) = (scope.spawn(|| book(player, origin)), 0);
        while !agent.is_finished() {
            decisions += approve_what_waits(&gateway.owner)?;
            thread::sleep(OWNERS_PAUSE);
        }
        Ok((agent.join().map_err(|_| "the player panicked")??, decisions))
    })
}

/// For the whole site, where a card offers that.
fn approve_what_waits(owner: &Client) -> Result<u64> {
    let pending = owner.get("/pending")?;
    let is_ready = |card: &&Value| card["obstacle"]["code"] != "preview_pending";
    let Some(card) = rows(&pending["pending"])?.iter().find(is_ready) else { return Ok(0) };
    let decision = json!({ "action": "approve", "site": card["siteOffer"].is_object() });
    owner.post(&format!("/pending/{}", text(&card["pendingId"])?), &decision).map(|_| 1)
}

fn book(mut player: Player, origin: &str) -> Result<Cost> {
    let mut call = |action: &str, input: Value| -> Result<Value> {
        let said = player.call(&format!("browser-control_page_{action}"), &input)?;
        Ok(serde_json::Deserializer::from_str(&said).into_iter().next().ok_or("no result")??)
    };

    let page = call("navigate", json!({ "url": origin }))?;
    let fields = json!([
        { "selector": reference(outline(&page)?, "Email")?, "value": EMAIL },
        { "selector": reference(outline(&page)?, "Password")?, "secret": page["secrets"][0] },
    ]);
    let page = call("fill", json!({ "fields": fields, "submit": true }))?;

    let fields = json!([{ "selector": reference(outline(&page)?, "City")?, "value": CITY }]);
    let page = call("fill", json!({ "fields": fields, "submit": true }))?;
    let link = reference(after(outline(&page)?, HOTEL)?, "Book")?;
    let page = call("click", json!({ "selector": link }))?;

    let form = outline(&page)?;
    let field = |(name, _, value): (&str, Control, &str)| {
        Ok(json!({ "selector": reference(form, name)?, "value": value }))
    };
    let fields = DETAILS.into_iter().map(field).collect::<Result<Value>>()?;
    let button = reference(form, "Book now")?;
    let said = call("fill", json!({ "fields": fields, "submit": button }))?;
    ensure!(said["dialogs"].to_string().contains("confirm"), "no dialog in: {said}");
    let page = call("click", json!({ "selector": button, "dialog": "accept" }))?;
    player.finish(outline(&page)?)
}

fn outline(result: &Value) -> Result<&str> {
    let shown = result["outline"].as_str().or(result["changes"].as_str());
    shown.ok_or_else(|| format!("no page in: {result}").into())
}

/// From a control such as `[bkt12 email required: Email]`.
fn reference<'a>(outline: &'a str, name: &str) -> Result<&'a str> {
    let is_named = |control: &&str| {
        let label = control.split(']').next().and_then(|inside| inside.split_once(": "));
        label.is_some_and(|(_, label)| label.starts_with(name))
    };
    let control = outline.split('[').skip(1).find(is_named);
    Ok(first_word(control.ok_or_else(|| format!("`{name}` is not in: {outline}"))?))
}
