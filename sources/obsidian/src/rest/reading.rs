//! Listing a folder and reading a note.

use plexus_kit::prelude::*;
use plexus_protocol::read_receipt::ReadReceipt;
use plexus_source_files::{
    Charset, ContentKind, FileError, FilePath, classify,
    version::{absence_of, version_of},
};

use super::{RestVault, path};

const MAX_NAMES: usize = 10_000;

const LIST: CapabilityInfo = CapabilityInfo {
    name: "vault.list",
    label: "List a folder of the vault",
    describe: "Lists one folder of the owner's Obsidian vault, or its top. Use it to browse, or \
               to choose where a new note belongs. It changes nothing.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "vault.read",
    label: "Read a note",
    describe: "Gives the whole text of one note of the owner's Obsidian vault. Use it on a \
               path from a search or a listing, and before you replace a note. It changes \
               nothing.",
};

pub fn capabilities() -> [CapabilityDef<RestVault>; 2] {
    [CapabilityDef::read(LIST, list), CapabilityDef::read(READ, read)]
}

#[derive(Deserialize, JsonSchema)]
struct ListInput {
    /// A folder inside the vault, such as `Projects`. Leave it out for the top.
    #[serde(default)]
    #[schemars(with = "String")]
    path: RelativePath,
}

impl Input for ListInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        path::check(&self.path)
    }
}

#[derive(Serialize, JsonSchema)]
struct ListOutput {
    /// Names inside the folder. Those of folders end in a slash.
    files: Vec<String>,
    /// Whether the folder holds more.
    truncated: bool,
}

fn list(source: &RestVault, input: ListInput, context: &Context) -> Result<ListOutput, Failure> {
    path::check_bounds(&input.path, context)?;
    let vault = source.open_for(context)?;
    let (mut folder, mut files) = (input.path.clone(), vault.list(&input.path));
    if files.as_ref().is_err_and(|failure| failure.reason == Reason::NotFound) {
        folder = vault.spelled(&input.path)?;
        if folder != input.path {
            files = vault.list(&folder);
        }
    }
    let mut files = files?;
    let truncated = files.len() > MAX_NAMES;
    files.truncate(MAX_NAMES);
    let slash = if folder.is_root() { "" } else { "/" };
    files.iter().for_each(|name| context.saw(&format!("{folder}{slash}{name}")));
    Ok(ListOutput { files, truncated })
}

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    /// The note's path inside the vault, such as `Projects/Plan.md`.
    path: FilePath,
    /// The text's encoding, such as `windows-1252`. Needed only if a read without it says so.
    charset: Option<Charset>,
}

impl Input for ReadInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        path::check(&self.path.0)
    }
}

fn read(source: &RestVault, input: ReadInput, context: &Context) -> Result<String, Failure> {
    let (ref note, bytes) = source.find(&input.path.0, context)?;
    let file = path::id_of(&source.endpoint.url, note);
    let Some(bytes) = bytes else {
        context.report_read(absence_of(file));
        return Err(FileError::Missing.at(note));
    };
    let ContentKind::Text(decoded) =
        classify(&bytes, note, input.charset).map_err(|error| error.at(note))?
    else {
        return Err(FileError::Binary.at(note));
    };
    context.saw(note.as_str());
    context.report_read(ReadReceipt { file, version: version_of(&bytes), part: None });
    Ok(decoded.text.into_owned())
}
