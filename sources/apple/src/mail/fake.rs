//! Mail from a fixture.

use jiff::tz::TimeZone;
use plexus_kit::prelude::*;

use crate::{
    app::{
        AppConfig,
        fake::{fake_launcher, millis, repeated, rows, text},
        period::DAY_MILLIS,
    },
    messages::{MAIL_RECEIVED_AT, MAIL_SLICE},
};

pub const FIXTURE: &str = include_str!("../../../../fixtures/apple/mail.json");

pub fn open(fixture: Value, _: &AppConfig) -> OperationClient {
    fake_launcher(move |script, input, _| {
        let messages = messages(&fixture["accounts"], &input["mailbox"]);
        let find = |id: &Value| messages.iter().find(|message| message["header"]["id"] == *id);
        let headers = Vec::from_iter(messages.iter().map(|message| &message["header"]));
        let has_inbox = |each: &&Value| rows(&each["mailboxes"]).any(|it| it["inbox"] == true);
        Ok(match text(&input["want"]) {
            // Every mailbox of a fixture is small enough to be read whole.
            _ if script == MAIL_SLICE.name => json!({
                "headers": headers, "count": headers.len(), "ended": true, "millis": 0,
            }),
            _ if script == MAIL_RECEIVED_AT.name => json!(headers),
            "accounts" => fixture["accounts"].clone(),
            "inboxes" => {
                let accounts = rows(&fixture["accounts"]).filter(has_inbox);
                accounts.map(|account| json!({ "inboxOf": account["id"] })).collect()
            }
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
            let wants_inbox = address.is_null() || address.get("inboxOf") == Some(&account["id"]);
            if is_here || (wants_inbox && mailbox["inbox"] == true) {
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
