//! Reminders made from a fixture and kept in memory. The first list is the default one.

use jiff::{civil::Date, tz::TimeZone};
use parking_lot::Mutex;
use plexus_kit::prelude::*;

use super::due;
use crate::{
    app::{
        AppConfig,
        fake::{fake_launcher, millis, rows, text, unknown_id},
    },
    messages::{CREATE, REMINDERS_COMPLETE},
};

pub const FIXTURE: &str = include_str!("../../../../fixtures/apple/reminders.json");

pub fn open(fixture: Value, config: &AppConfig) -> OperationClient {
    let (zone, mut store) = (config.provider.zone(), Vec::new());
    for list in rows(&fixture["lists"]) {
        for row in rows(&list["reminders"]) {
            let due = millis(&row["due"], &zone);
            store.extend(copies(row).iter().map(|row| reminder(row, list, due)));
        }
    }
    let store = Mutex::new(store);
    fake_launcher(move |script, input, _| {
        let mut store = store.lock();
        let lists = input["lists"].as_array();
        let is_in_lists = |each: &Value| lists.is_none_or(|ids| ids.contains(&each["listId"]));
        if input["want"] == "lists" {
            Ok(fixture["lists"].clone())
        } else if input["want"] == "defaultList" {
            Ok(fixture["lists"][0]["id"].clone())
        } else if input["want"] == "reminders" {
            let found = store.iter().filter(|each| each["completed"] == input["completed"]);
            let found = found.filter(|each| is_in_lists(each));
            Ok(found.cloned().collect())
        } else if script == CREATE.name {
            create(input, &fixture["lists"], &mut store, &zone)
        } else {
            let found =
                store.iter_mut().find(|each| each["id"] == input["id"] && is_in_lists(each));
            let found = found.ok_or_else(unknown_id)?;
            if script == REMINDERS_COMPLETE.name {
                found["completed"] = true.into();
            }
            Ok(found.clone())
        }
    })
}

/// A row with `copies` stands for that many, numbered from 1.
fn copies(row: &Value) -> Vec<Value> {
    let Some(count) = row["copies"].as_u64() else { return vec![row.clone()] };
    let numbered = |n| {
        let mut copy = row.clone();
        copy["id"] = format!("{}-{n}", text(&row["id"])).into();
        copy["title"] = format!("{} {n}", text(&row["title"])).into();
        copy
    };
    (1..=count).map(numbered).collect()
}

fn reminder(row: &Value, list: &Value, due: Option<i64>) -> Value {
    json!({
        "id": row["id"],
        "listId": list["id"],
        "list": list["name"],
        "title": row["title"],
        "notes": row["notes"],
        "due": due,
        "completed": row["completed"] == true,
    })
}

fn create(
    mut input: Value,
    lists: &Value,
    store: &mut Vec<Value>,
    zone: &TimeZone,
) -> Result<Value, Failure> {
    let list = rows(lists).find(|list| input["list"].is_null() || list["id"] == input["list"]);
    let list = list.ok_or_else(|| Failure::new(Reason::NotFound, "The list is gone."))?;
    let day = serde_json::from_value(input["day"].take()).ok();
    let day = day.and_then(|(year, month, day)| Date::new(year, month, day).ok());
    let due = day.map(|day| due::start_of(day, zone)).or(input["at"].as_i64());
    // Like the app's own, an id does not tell how many reminders other lists hold.
    let position = store.iter().filter(|each| each["listId"] == list["id"]).count();
    input["id"] = format!("x-apple-reminder://NEW-{}-{position}", text(&list["id"])).into();
    let added = reminder(&input, list, due);
    store.push(added.clone());
    Ok(added)
}
