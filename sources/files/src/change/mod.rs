//! Changes to a folder's files. An operation edits a draft, the draft becomes a list of steps, and
//! the steps are shown on a card, or are stored in the history and then taken.

mod apply;
mod batch;
mod call;
mod card;
pub(crate) mod disk;
mod draft;
mod folder;
mod links;
mod look_alikes;
mod operations;
mod planner;
mod renames;
mod take_back;
#[cfg(test)]
mod tests;
mod undo;

use plexus_kit::prelude::*;
use plexus_protocol::capability::SeveralPaths;

pub(crate) use self::folder::{CommitError, commit};
pub use self::{
    folder::{EditableConfig, EditableFolder},
    operations::{
        append::{Append, append_to},
        check_text,
        delete::Delete,
        edit::Edit,
        edit_failure,
        rename::Move,
    },
    planner::{OpenText, Planner},
};

/// A kind of source whose folder agents can change.
pub trait Editable: Kind {
    const OPERATIONS: &'static [OperationEntry<Self>];

    fn folder(&self) -> &EditableFolder;
}

/// The input of one change, which is a capability of its own and can be part of a batch.
pub trait Operation: Input {
    const INFO: CapabilityInfo;
    /// Set unless it changes just the file at its `path`.
    const SEVERAL_PATHS: Option<SeveralPaths> = None;

    fn plan(&self, planner: &mut Planner) -> Result<Planned, Failure>;
}

pub struct Planned {
    /// One line for the owner.
    pub summary: String,
    pub output: ChangeOutput,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeOutput {
    /// Where the file is now, or was before its deletion.
    pub path: String,
    /// False if it was as you asked already.
    pub changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<bool>,
    /// The heading was missing, and was added at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_heading: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links_updated: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links_broken: Option<usize>,
    /// Notes that are only in iCloud. Their links were not updated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes_skipped: Option<usize>,
}

impl ChangeOutput {
    pub fn of(path: &RelativePath) -> Self {
        Self { path: path.to_string(), changed: true, ..Self::default() }
    }
}

type PlanFn = Box<dyn Fn(&mut Planner) -> Result<Planned, Failure>>;

/// An [`Operation`] with its type erased.
pub struct OperationEntry<K> {
    name: &'static str,
    declare: fn() -> CapabilityDef<K>,
    schema: fn() -> Value,
    parse: fn(&InputParser, &Value) -> Result<PlanFn, Failure>,
}

impl<K: Editable> OperationEntry<K> {
    pub const fn of<O: Operation>() -> Self {
        Self {
            name: O::INFO.name,
            declare: call::declare::<K, O>,
            schema: input_schema::<O>,
            parse: |parser, input| {
                let input: O = parser.parse(input)?;
                Ok(Box::new(move |planner| call::plan_one(&input, planner)))
            },
        }
    }
}

/// Each of the kind's operations, and the batch of them.
pub fn capabilities<K: Editable>() -> impl Iterator<Item = CapabilityDef<K>> {
    K::OPERATIONS.iter().map(|entry| (entry.declare)()).chain([batch::declare()])
}
