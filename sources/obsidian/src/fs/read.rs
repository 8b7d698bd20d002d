//! Reads a file of the vault, or lists a folder.

use plexus_kit::prelude::*;
use plexus_source_files::{
    self as files, Charset, FileContent, FolderListing, LineRange, OpenRoot, PathTarget,
    ReadOptions,
};

use super::{Vault, check_path, names::NamedFile};

pub const READ: CapabilityInfo = CapabilityInfo {
    name: "vault.read",
    label: "Read a note",
    describe: "Reads a note or attachment, or lists a folder.",
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadInput {
    /// Such as `Projects/Plan.md`, `[[Plan]]` or a folder. Leave it out for the top.
    #[serde(default)]
    #[schemars(with = "String")]
    path: RelativePath,
    /// The first line to return, counted from 1.
    start_line: Option<Positive>,
    /// The most lines to return.
    max_lines: Option<Positive>,
    /// The text's encoding, such as `windows-1252`. Needed only if a read without it says so.
    charset: Option<Charset>,
    /// Only this section, such as `Tasks` or `Parent#Child`.
    heading: Option<String>,
    #[serde(default)]
    cursor: Cursor,
}

impl Input for ReadInput {
    const PATH: Option<&'static str> = Some("path");

    fn check(&self) -> Result<(), Failure> {
        check_path(&self.path)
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
    let tree = vault.root.open(context)?;
    let NamedFile { path, heading } = NamedFile::find(&tree, &input.path, context.cancel)?;
    let heading = input.heading.filter(|given| !given.trim().is_empty()).or(heading);
    let resolved = tree.resolve(&path).map_err(|error| error.at(&path))?;
    let path = &resolved.spelled;
    if let (PathTarget::Folder, None) = (&resolved.target, &heading) {
        return files::list(&tree, &resolved, (path, input.cursor), context)
            .map(FileOrListing::FolderListing);
    }
    let lines = LineRange::new(input.start_line, input.max_lines);
    let (heading, charset, cursor) = (heading.as_deref(), input.charset, input.cursor);
    let options = ReadOptions { lines, heading, charset, cursor };
    let mut read = files::read((&tree, &resolved), path, options, context);
    if let (Err(failure), PathTarget::Missing(_)) = (&mut read, &resolved.target)
        && let Some(link) = link_for(&tree, path, context)
    {
        failure.message =
            format!("{} `{link}` finds the note of that name in any folder.", failure.message);
    }
    read.map(FileOrListing::File)
}

/// A bare name as a link, if that leads to a file which the agent may know of.
fn link_for(tree: &OpenRoot, name: &RelativePath, context: &Context) -> Option<String> {
    let link =
        RelativePath::parse(&format!("[[{name}]]")).ok().filter(|_| name.parent().is_root())?;
    let found = NamedFile::find(tree, &link, context.cancel).ok()?;
    context.call.bounds.may_guess(&found.path).then(|| files::escape_controls(&link))
}
