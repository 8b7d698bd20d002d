//! List and search a folder, read a file and write one.

use plexus_kit::prelude::*;

use super::Workspace;
use crate::{
    Charset, FileContent, FolderListing, LineRange, ReadOptions,
    change::{self, EditableFolder},
    search::{SearchInput, SearchOutput},
    write,
};

const LIST: CapabilityInfo = CapabilityInfo {
    name: "list",
    label: "List a folder",
    describe: "Lists the files and folders at one level of the shared folder.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "read",
    label: "Read a file",
    describe: "Reads a file of the shared folder, whole or some of its lines.",
};

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "search",
    label: "Search the files",
    describe: "Finds the files whose path or text holds an exact phrase, in any case. One hit per \
               file. Leaves out `.git`, `node_modules` and the like.",
};

const WRITE: CapabilityInfo = CapabilityInfo {
    name: "write",
    label: "Write a file",
    describe: "Creates a file and any missing folders, or replaces the whole of one. To change a \
               part, use `edit`. It is refused if the file has changed since you read it. The owner can undo it.",
};

pub fn all<const ADDED: bool>() -> Vec<CapabilityDef<Workspace<ADDED>>> {
    let whole_files = [
        CapabilityDef::read(LIST, on_root(list)),
        CapabilityDef::read(READ, on_root(read)).reading_file().showing_images(),
        CapabilityDef::read(SEARCH, search).finding_paths(),
        CapabilityDef::previewed(
            Verb::Write,
            WRITE,
            on_root(write::preview),
            on_root(write::write),
        )
        .rechecked_by(on_root(write::has_content))
        .changing_file(on_root(write::locate))
        .undoable(),
    ];
    whole_files.into_iter().chain(change::capabilities()).collect()
}

fn on_root<const ADDED: bool, I, T>(
    handler: fn(&EditableFolder, I, &Context) -> Result<T, Failure>,
) -> impl Fn(&Workspace<ADDED>, I, &Context) -> Result<T, Failure> {
    move |workspace, input, context| handler(&workspace.0, input, context)
}

fn search<const ADDED: bool>(
    Workspace(folder, texts): &Workspace<ADDED>,
    input: SearchInput,
    context: &Context,
) -> Result<SearchOutput, Failure> {
    texts.search(&folder.root, input, context)
}

#[derive(Deserialize, JsonSchema)]
struct ListInput {
    /// The folder's relative path, such as `drafts`. Leave it out for the top.
    #[serde(default)]
    #[schemars(with = "String")]
    path: RelativePath,
    #[serde(default)]
    cursor: Cursor,
}

impl Input for ListInput {
    const PATH: Option<&'static str> = Some("path");
}

fn list(
    EditableFolder { root, .. }: &EditableFolder,
    input: ListInput,
    context: &Context,
) -> Result<FolderListing, Failure> {
    let tree = root.open(context)?;
    let resolved = tree.resolve_to_list(&input.path).map_err(|error| error.at(&input.path))?;
    crate::list(&tree, &resolved, (&resolved.spelled, input.cursor), context)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadInput {
    /// The file's relative path, such as `drafts/plan.md`.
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
        if self.path.is_root() {
            return Err(invalid("path", "must name a file, not a folder"));
        }
        Ok(())
    }
}

fn read(
    EditableFolder { root, .. }: &EditableFolder,
    input: ReadInput,
    context: &Context,
) -> Result<FileContent, Failure> {
    let tree = root.open(context)?;
    let resolved = tree.resolve(&input.path).map_err(|error| error.at(&input.path))?;
    let lines = LineRange::new(input.start_line, input.max_lines);
    let options =
        ReadOptions { lines, heading: None, charset: input.charset, cursor: input.cursor };
    crate::read((&tree, &resolved), &resolved.spelled, options, context)
}
