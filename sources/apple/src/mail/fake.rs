//! Mail from a fixture.

use jiff::tz::TimeZone;
use plexus_kit::prelude::*;

use crate::app::{
    AppConfig,
    fake::{DAY_MILLIS, fake_launcher, millis, repeated, rows, text},
};

pub const FIXTURE: &str = include_str!("../../../../fixtures/apple/mail.json");

pub fn open(fixture: Value, _: &AppConfig) -> OperationClient {
    fake_launcher(move |_, input, _| {
        let messages = messages(&fixture["accounts"], &input["mailbox"]);
        let find = |id: &Value| messages.iter().find(|message| message["header"]["id"] == *id);
        Ok(match text(&input["want"]) {
            "accounts" => fixture["accounts"].clone(),
            "headers" => messages.iter().map(|message| message["header"].clone()).collect(),
            "excerpts" => rows(&input["ids"]).map(|id| json!(find(id))["content"].take()).collect(),
            _ => json!(find(&input["id"])),
        })
    })
}

/// Those of the mailbox at `address`, or of every inbox if that is `null`.
fn messages(accounts: &Value, address: &Value) -> Vec<Value> {
    let mut messages = Vec::new();
    for account in rows(accounts) {
        for (index, mailbox) in rows(&account["mailboxes"]).enumerate() {
            let is_here = address["account"] == account["id"] && address["index"] == index;
            if is_here || (address.is_null() && mailbox["inbox"] == true) {
                messages.extend(repeated(&mailbox["messages"]).map(message));
            }
        }
    }
    messages
}

/// Repeated messages are a day and an id apart, with their number in place of `{n}`.
fn message((row, n): (&Value, i64)) -> Value {
    let header = json!({
        "id": row["id"].as_i64().map(|first| first + n - 1),
        "sender": row["sender"],
        "unread": row["unread"] == true,
        "subject": text(&row["subject"]).replace("{n}", &n.to_string()),
        "received": millis(&row["received"], &TimeZone::UTC).map(|at| at + (n - 1) * DAY_MILLIS),
    });
    // A row without content is a message that is not downloaded. `copies` makes the content long.
    let copies = serde_json::from_value(row["copies"].clone()).unwrap_or(1);
    json!({ "header": header, "content": row["content"].as_str().map(|text| text.repeat(copies)) })
}
