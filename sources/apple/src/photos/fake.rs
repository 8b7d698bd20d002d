//! A library from a fixture. Its exports are real files.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
};

use jiff::tz::TimeZone;
use plexus_kit::prelude::*;

use super::messages::{ExportedPhoto, not_saved, nothing_exported};
use crate::{
    app::{
        AppConfig,
        fake::{fake_launcher, millis, repeated, rows, text},
        period::HOUR_MILLIS,
    },
    messages::PHOTOS_EXPORT,
};

const STILL: &[u8] = include_bytes!("../../../../fixtures/apple/photo.jpeg");

pub const FIXTURE: &str = include_str!("../../../../fixtures/apple/photos.json");

pub fn open(fixture: Value, config: &AppConfig) -> OperationClient {
    let items: Vec<Value> = repeated(&fixture["items"]).map(item).collect();
    let exports = config.exports.clone().unwrap_or_default();
    fake_launcher(move |script, input, _| match text(&input["want"]) {
        _ if script == PHOTOS_EXPORT.name => match items.iter().find(|item| item["id"] == input) {
            None => Ok(Value::Null),
            Some(item) if item["cloudOnly"] == true => Err(nothing_exported()),
            Some(item) => Ok(json!(export(text(&item["filename"]), &exports).map_err(not_saved)?)),
        },
        "levels" => {
            let counted = input["counted"].as_u64().unwrap_or(0);
            Ok(rows(&fixture["levels"]).map(|row| level(row, counted, &items)).collect())
        }
        "members" => {
            let ids = |album: &Value| {
                Value::from_iter(in_album(&items, &album["id"]).map(|item| item["id"].clone()))
            };
            Ok(rows(&input["albums"]).map(ids).collect())
        }
        "id" => Ok(json!(items.iter().find(|item| item["id"] == input["id"]))["id"].take()),
        "size" => Ok(items.len().into()),
        _ if input["album"].is_null() => Ok(json!(items)),
        _ => Ok(in_album(&items, &input["album"]["id"]).cloned().collect()),
    })
}

fn numbered(pattern: &Value, n: i64) -> Value {
    text(pattern).replace("{n}", &format!("{n:03}")).into()
}

/// Repeated items are an hour apart.
fn item((row, n): (&Value, i64)) -> Value {
    let mut item = row.clone();
    for key in ["id", "filename", "title"] {
        item[key] = numbered(&row[key], n);
    }
    item["keywords"] = rows(&row["keywords"]).cloned().collect();
    item["taken"] =
        millis(&row["taken"], &TimeZone::UTC).map(|at| at + (n - 1) * HOUR_MILLIS).into();
    item["favorite"] = (row["favorite"] == true).into();
    item
}

fn in_album<'a>(items: &'a [Value], id: &Value) -> impl Iterator<Item = &'a Value> {
    items.iter().filter(move |item| rows(&item["albums"]).any(|album| album == id))
}

fn level(row: &Value, counted: u64, items: &[Value]) -> Value {
    let albums = repeated(&row["albums"]).zip(0..).map(|((album, n), index)| {
        let id = numbered(&album["id"], n);
        let count = (index < counted).then(|| in_album(items, &id).count());
        json!({ "id": id, "name": numbered(&album["name"], n), "itemCount": count })
    });
    json!({ "folders": row["folders"], "albums": Value::from_iter(albums) })
}

fn export(original: &str, exports: &Path) -> io::Result<ExportedPhoto> {
    let private = Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix("sample-").permissions(private).tempdir_in(exports)?;
    let filename = Path::new(original).with_extension("jpeg").display().to_string();
    let path = folder.path().join(&filename);
    File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(STILL)?;
    Ok(ExportedPhoto { path: folder.keep().join(&filename).display().to_string(), filename })
}
