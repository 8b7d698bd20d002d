//! Reads a file of the vault, or lists a folder.

use plexus_kit::prelude::*;
use plexus_source_files::{
    self as files, Charset, FileContent, FileError, FolderListing, LineRange, PathTarget,
    ReadOptions,
};

use super::{DOT_NAMES, Vault};

pub const READ: CapabilityInfo = CapabilityInfo {
    name: "vault.read",
    label: "Read a note",
    describe: "Reads a note or attachment of the owner's Obsidian vault, or lists a folder of it. \
               Use it on a path from a search, or with no path to see the top of the vault. \
               It changes nothing.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadInput {
    /// A file or folder inside the vault, such as `Projects/Plan.md`. Leave it out for the top.
    #[serde(default)]
    #[schemars(with = "String")]
    path: RelativePath,
    /// The first line to return, counted from 1.
    start_line: Option<Positive>,
    /// The most lines to return.
    max_lines: Option<Positive>,
    /// The text's encoding, such as `windows-1252`. Needed only if a read without it says so.
    charset: Option<Charset>,
    #[serde(default)]
    cursor: Cursor,
}

impl Input for ReadInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        if self.path.segments().any(|name| DOT_NAMES.hides(name)) {
            return Err(refused("path", FileError::DotName.at(&self.path)));
        }
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("type" = "object"))]
pub enum FileOrListing {
    File(FileContent),
    FolderListing(FolderListing),
}

pub fn read(vault: &Vault, input: ReadInput, context: &Context) -> Result<FileOrListing, Failure> {
    let path = &input.path;
    let tree = vault.root.open(context)?;
    let resolved = tree.resolve(path).map_err(|error| error.at(path))?;
    let path = &resolved.spelled;
    if let PathTarget::Folder = resolved.target {
        return files::list(&tree, &resolved, (path, input.cursor), context)
            .map(FileOrListing::FolderListing);
    }
    let lines = LineRange::new(input.start_line, input.max_lines);
    let options = ReadOptions { lines, charset: input.charset, cursor: input.cursor };
    files::read((&tree, &resolved), path, options, context).map(FileOrListing::File)
}
