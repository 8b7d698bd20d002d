//! Listing a folder and reading a note.

use plexus_kit::{images::seems_image, prelude::*};
use plexus_protocol::read_receipt::ReadReceipt;
use plexus_source_files::{
    Charset, ContentKind, ContentPage, FileError, FilePath, MAX_ENTRIES, ReadOptions, classify,
    version::{absence_of, version_of},
};

use super::{RestVault, path};

const LIST: CapabilityInfo = CapabilityInfo {
    name: "vault.list",
    label: "List a folder of the vault",
    describe: "Lists one folder of the owner's Obsidian vault, or its top.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "vault.read",
    label: "Read a note",
    describe: "Gives the whole text of one note of the owner's Obsidian vault. Use it on a path \
               from a search or a listing, and before you replace a note.",
};

pub fn capabilities() -> [CapabilityDef<RestVault>; 2] {
    [CapabilityDef::read(LIST, list), CapabilityDef::read(READ, read).showing_images()]
}

#[derive(Deserialize, JsonSchema)]
struct ListInput {
    /// A folder inside the vault, such as `Projects`. Leave it out for the top.
    #[serde(default)]
    #[schemars(with = "String")]
    path: RelativePath,
    #[serde(default)]
    cursor: Cursor,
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
    #[serde(flatten)]
    next: NextPage,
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
    let all = files?;
    let pager = context.pager(input.cursor, &());
    let (files, next) = pager.list(&all, MAX_ENTRIES, String::as_str, |name| Ok(name.clone()))?;
    let slash = if folder.is_root() { "" } else { "/" };
    files.iter().for_each(|name| context.saw(&format!("{folder}{slash}{name}")));
    Ok(ListOutput { files, truncated: next.exists(), next })
}

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    /// The note's path inside the vault, such as `Projects/Plan.md`.
    path: FilePath,
    /// The text's encoding, such as `windows-1252`. Needed only if a read without it says so.
    charset: Option<Charset>,
    #[serde(default)]
    cursor: Cursor,
}

impl Input for ReadInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        path::check(&self.path.0)
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(with = "String")]
enum ReadOutput {
    Whole(String),
    /// Only over MCP, where the tool has no output schema, or with a `cursor` from there.
    Page(Box<ContentPage>),
}

fn read(source: &RestVault, input: ReadInput, context: &Context) -> Result<ReadOutput, Failure> {
    let (ref note, bytes) = source.find(&input.path.0, context)?;
    let file = path::id_of(&source.endpoint.url, &input.path.0, note);
    let Some(bytes) = bytes else {
        context.report_read(absence_of(file));
        return Err(FileError::Missing.at(note));
    };
    let is_binary = || matches!(classify(&bytes, note, input.charset), Ok(ContentKind::Binary));
    if !(context.takes_images() && seems_image(&bytes, note.as_str())) && is_binary() {
        return Err(FileError::Binary.at(note));
    }
    let options =
        ReadOptions { charset: input.charset, cursor: input.cursor, ..ReadOptions::default() };
    let mut page = ContentPage::of(&bytes, (note, note), options, &(), context)?;
    context.saw(note.as_str());
    context.report_read(ReadReceipt { file, version: version_of(&bytes), part: page.part.clone() });
    Ok(page.whole_text().map_or_else(|| ReadOutput::Page(page.into()), ReadOutput::Whole))
}
