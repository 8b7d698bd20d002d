//! Capabilities and skills as the gateway knows them.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::failure::Failure;

#[derive(Clone)]
pub struct Capability {
    /// The id without its source: `vault.read` in `obsidian.vault.read`.
    pub name: String,
    /// The action in plain words, for the owner: "Write a file".
    pub label: String,
    /// What it does, when to use it and any side effect, for a model.
    pub describe: String,
    pub verb: Verb,
    /// Properties keep their declared order, because clients fill them by position.
    pub input_schema: Value,
    pub output_schema: Value,

    pub deadline: Duration,
    /// Whether a call often takes minutes, so that clients should run it in the background.
    pub long_running: bool,
    /// The input that names a path. A constraint on it is checked again after symlinks are resolved.
    pub path_input: Option<String>,
    /// Whether that input may be a [link](crate::path::RelativePath::as_link), which only the worker
    /// can hold to a limit on folders.
    pub takes_links: bool,
    /// Set if a limit on `path` holds for other paths than that one input.
    pub several_paths: Option<SeveralPaths>,
    /// Whether it returns what the file at its `path_input` holds.
    pub reads_file: bool,
    /// Whether its output for a model may have `images`, each with a `mimeType` and base64 `data`.
    pub shows_images: bool,
    /// Whether a source may find that a call [always asks](crate::preview::Preview::always_asks).
    pub may_need_approval: bool,
    /// Whether it searches paths, and takes none. A limit on `path` then narrows what it finds.
    pub finds_paths: bool,
    /// Whether a call could carry data off this machine, or to other people.
    pub sends_out: bool,
    /// Whether it enforces an `origins` constraint. If not, no call satisfies one.
    pub checks_origins: bool,
    /// Whether a grant for a whole [site](crate::preview::Preview::site) covers it.
    pub covered_by_site: bool,
    /// Whether something later can undo a call, so that its stored success must be
    /// [rechecked](crate::call::RunningSource::recheck).
    pub needs_recheck: bool,
    /// Whether it changes a file, and so needs the agent's [read receipt](crate::read_receipt) for it.
    pub changes_file: bool,
    /// An input that may be a password. Cards mask it, unless the preview says that it is not one.
    pub password_input: Option<&'static str>,
    /// For a source that cannot recheck: the input that names what a call changes. A later call
    /// that names the same counts as undoing it.
    pub target_input: Option<&'static str>,
    /// What a standing grant covers, where "any input" would understate it.
    pub window_covers: Option<&'static str>,
    /// Inputs whose values stay out of the audit.
    pub private_inputs: Vec<String>,
}

impl Capability {
    /// With empty words and schemas, and every option off.
    pub fn new(name: &str, verb: Verb, deadline: Duration) -> Self {
        Self {
            name: name.into(),
            label: String::new(),
            describe: String::new(),
            verb,
            input_schema: json!({}),
            output_schema: json!({}),
            deadline,
            long_running: false,
            path_input: None,
            takes_links: false,
            several_paths: None,
            reads_file: false,
            shows_images: false,
            may_need_approval: false,
            finds_paths: false,
            sends_out: false,
            checks_origins: false,
            covered_by_site: false,
            needs_recheck: false,
            changes_file: false,
            password_input: None,
            target_input: None,
            window_covers: None,
            private_inputs: Vec::new(),
        }
    }
}

/// The paths of a call that touches several, or chooses its own. The worker checks all of them.
#[derive(Clone, Copy)]
pub struct SeveralPaths {
    /// The inputs that may name one.
    pub inputs: &'static [&'static str],
    /// For a batch: the input that lists its parts. Each is the input of another capability of the
    /// source, and names that in [`BATCH_OP`].
    pub batch: Option<&'static str>,
}

pub const BATCH_OP: &str = "op";

impl SeveralPaths {
    /// The parts of a batch, or else the input itself.
    pub fn parts<'a>(&self, input: &'a Value) -> &'a [Value] {
        match self.batch {
            Some(field) => input[field].as_array().map_or(&[], Vec::as_slice),
            None => std::slice::from_ref(input),
        }
    }
}

/// Checks an input without I/O, so that the owner is never asked about a call that could not run.
pub type Validator = Arc<dyn Fn(&Value) -> Result<(), Failure> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Read,
    Write,
    Execute,
}

impl Verb {
    pub fn has_effect(self) -> bool {
        self != Self::Read
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "execute",
        }
    }
}

/// A short page that tells a model how to use a source well.
#[derive(Clone, Debug)]
pub struct Skill {
    /// The id without its source.
    pub name: &'static str,
    pub label: &'static str,
    pub describe: &'static str,
    /// `{source}` stands for the source's id, which the owner may choose.
    pub markdown: &'static str,
}
