//! The plugin's routes for notes and folders, with workarounds for its quirks.

use plexus_kit::{fold::fold_case, prelude::*};
use plexus_source_files::{FileError, path_as_subject};
use ureq::http::Method;

use super::{
    client::{PluginClient, PluginReply, RequestBody},
    error::PluginError,
    path,
};

const MARKDOWN: &str = "text/markdown; charset=utf-8";
/// The plugin's code for a path that goes on after a file's name.
const THROUGH_FILE: u32 = 40054;

#[derive(Deserialize)]
struct PluginListing {
    files: Vec<String>,
}

/// One level, in the plugin's order. A folder's name ends in a slash.
pub fn list(client: &PluginClient, folder: &RelativePath) -> Result<Vec<String>, Failure> {
    refuse_parts(client, folder)?;
    let reply = client.send(Method::GET, &format!("{}/", path::target(folder)), None)?;
    match reply.status {
        200 if reply.is_file => Err(FileError::IsFile.at(folder)),
        200 => {
            let PluginListing { files } = reply.json()?;
            Ok(files.into_iter().filter(|name| path::is_visible(name)).collect())
        }
        // Older plugins answer 404 for an empty vault.
        404 if folder.is_root() => Ok(Vec::new()),
        400 | 404 if is_file(client, folder)? => Err(FileError::IsFile.at(folder)),
        404 => Err(no_folder(folder)),
        _ => Err(explain_status(&reply, folder)),
    }
}

pub fn no_folder(folder: &RelativePath) -> Failure {
    let folder = path_as_subject(folder);
    let message = format!("The folder {folder} is missing or empty; Obsidian does not say which.");
    Failure::new(Reason::NotFound, message)
}

/// The file's bytes, if it is there.
pub fn fetch(client: &PluginClient, file: &RelativePath) -> Result<Option<Vec<u8>>, Failure> {
    refuse_parts(client, file)?;
    let reply = client.send(Method::GET, &path::target(file), None)?;
    match reply.status {
        200 if !reply.is_file => {
            reply.json::<PluginListing>()?;
            Err(FileError::IsFolder.at(file))
        }
        200 if reply.is_truncated => Err(FileError::TooLarge.at(file)),
        200 => Ok(Some(reply.bytes)),
        404 => Ok(None),
        _ => Err(explain_status(&reply, file)),
    }
}

/// Some plugins read a note from the disk, which may ignore case, but look it up in an index that
/// does not. Their append then takes an existing note for a new one, and erases it.
pub fn require_exact_spelling(client: &PluginClient, file: &RelativePath) -> Result<(), Failure> {
    let (folder, name) = file.as_str().rsplit_once('/').unwrap_or(("", file.as_str()));
    match list(client, &RelativePath::parse(folder)?) {
        Ok(names) if names.iter().any(|listed| listed == name) => return Ok(()),
        Err(failure) if failure.reason != Reason::NotFound => return Err(failure),
        _ => {}
    }
    let advice = match spelling(client, file)? {
        Some(listed) => {
            format!("Obsidian knows it as {}: use that spelling.", path_as_subject(&listed))
        }
        None => "Obsidian has not indexed it yet: list its folder, and try again.".into(),
    };
    let message = format!(
        "{} is not in its folder's listing, so nothing was changed. {advice}",
        path_as_subject(file)
    );
    Err(Failure::new(Reason::NotFound, message))
}

/// The path as Obsidian lists it, whatever the case and Unicode form of `file`.
fn spelling(client: &PluginClient, file: &RelativePath) -> Result<Option<RelativePath>, Failure> {
    let mut found = RelativePath::default();
    for wanted in file.segments().map(fold_case) {
        let names = list(client, &found)?;
        let Some(name) = names.iter().find(|name| fold_case(name.trim_end_matches('/')) == wanted)
        else {
            return Ok(None);
        };
        found = RelativePath::parse(&format!("./{found}/{name}"))?;
    }
    Ok(Some(found))
}

/// [`fetch`] the file first: that refuses a path which names only a part of a note.
pub fn replace(client: &PluginClient, file: &RelativePath, bytes: &[u8]) -> Result<(), Failure> {
    // Sent as text, a byte order mark would be dropped, and bytes that are not UTF-8 replaced.
    let is_plain = str::from_utf8(bytes).is_ok_and(|text| !text.starts_with('\u{feff}'));
    let media_type = if is_plain { MARKDOWN } else { "application/octet-stream" };
    change(client, Method::PUT, file, RequestBody { media_type, bytes })
}

/// As for [`replace`], [`fetch`] the file first.
pub fn append(client: &PluginClient, file: &RelativePath, text: &str) -> Result<(), Failure> {
    change(client, Method::POST, file, RequestBody { media_type: MARKDOWN, bytes: text.as_bytes() })
}

/// Only an undo deletes. As for [`replace`], [`fetch`] the file first.
pub fn delete(client: &PluginClient, file: &RelativePath) -> Result<(), Failure> {
    let reply = client.send(Method::DELETE, &path::target(file), None);
    let reply = reply.map_err(PluginError::after_sending)?;
    if reply.status == 204 { Ok(()) } else { Err(reply.error().after_sending()) }
}

fn change(
    client: &PluginClient,
    method: Method,
    file: &RelativePath,
    body: RequestBody,
) -> Result<(), Failure> {
    let reply = client.send(method, &path::target(file), Some(body));
    let reply = reply.map_err(PluginError::after_sending)?;
    match (reply.status, file.segments().find(|name| path::is_part_name(name))) {
        (204, _) => Ok(()),
        (404, Some(name)) => {
            let message = format!(
                "The plugin cannot create a note under a folder named `{name}`. Choose another \
                 folder, or ask the owner to create the note."
            );
            Err(Failure::new(Reason::Upstream, message))
        }
        _ => Err(reply.error().after_sending()),
    }
}

/// The plugin would read or edit one heading of `a.md` for `a.md/heading/H`.
fn refuse_parts(client: &PluginClient, path: &RelativePath) -> Result<(), Failure> {
    for whole in path::possible_file_prefixes(path) {
        if is_file(client, &whole)? {
            return Err(FileError::ThroughFile.at(path));
        }
    }
    Ok(())
}

fn is_file(client: &PluginClient, path: &RelativePath) -> Result<bool, Failure> {
    let reply = client.send(Method::GET, &path::target(path), None)?;
    match reply.status {
        200 => Ok(reply.is_file),
        404 => Ok(false),
        _ => Err(explain_status(&reply, path)),
    }
}

fn explain_status(reply: &PluginReply, path: &RelativePath) -> Failure {
    match reply.error() {
        PluginError::Reported(THROUGH_FILE) => FileError::ThroughFile.at(path),
        error => error.into(),
    }
}
