//! One capability: a typed input, a typed output and the functions between them.

use std::{sync::Arc, time::Duration};

use plexus_protocol::{
    capability::{Capability, SeveralPaths, Validator, Verb},
    codec::Json,
    failure::Failure,
    preview::{Fact, Preview, PreviewOutcome},
    read_receipt::FileId,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    Kind,
    context::Context,
    input::{Input, InputParser},
    reply, schema,
};

/// What a capability's types cannot tell about it. [`Capability`] explains each field.
#[derive(Clone, Copy)]
pub struct CapabilityInfo {
    pub name: &'static str,
    pub label: &'static str,
    pub describe: &'static str,
}

/// A capability of a source whose state is `S`.
///
/// Only [`Self::previewed`] takes a verb, so nothing can write or execute without a preview.
pub struct CapabilityDef<S> {
    pub(super) description: Capability,
    pub(super) validator: Validator,
    pub(super) run: ErasedHandler<S, Json>,
    pub(super) preview: ErasedHandler<S, PreviewOutcome>,
    pub(super) recheck: Recheck<S>,
    pub(super) locate: Option<ErasedHandler<S, FileId>>,
}

/// How to tell whether the effect of an earlier call is still there.
pub(super) enum Recheck<S> {
    /// The effect cannot be undone, as with a created note or a finished run.
    Never,
    With(ErasedHandler<S, bool>),
    /// It is there until the agent's next change in this source.
    LastChange,
}

type ErasedHandler<S, T> = Box<dyn Fn(&S, &Context) -> Result<T, Failure> + Send + Sync>;

/// A function from a source's state and a checked input to a `T`.
pub trait Handler<S, I, T>:
    Fn(&S, I, &Context) -> Result<T, Failure> + Send + Sync + 'static
{
}

impl<S, I, T, F> Handler<S, I, T> for F where
    F: Fn(&S, I, &Context) -> Result<T, Failure> + Send + Sync + 'static
{
}

/// Puts the parsing of the call's input in front of `handler`.
fn erase<S, I: Input, T>(schema: &Value, handler: impl Handler<S, I, T>) -> ErasedHandler<S, T> {
    let parser = InputParser::new(schema);
    Box::new(move |state, context| handler(state, parser.parse_json(&context.call.input)?, context))
}

impl<S: Kind> CapabilityDef<S> {
    /// A read that needs no preview of its own, since its input tells the owner everything.
    pub fn read<I: Input, O: Serialize + JsonSchema>(
        info: CapabilityInfo,
        run: impl Handler<S, I, O>,
    ) -> Self {
        let preview = move |_: &S, _: I, _: &Context| {
            let preview = Preview { summary: info.label.into(), ..Preview::default() };
            Ok(PreviewOutcome::new(preview, None))
        };
        Self::previewed(Verb::Read, info, preview, run)
    }

    /// If `preview` gives a fingerprint, `run` must pass the current one to
    /// [`Context::check_fingerprint`] before it changes anything.
    pub fn previewed<I: Input, O: Serialize + JsonSchema>(
        verb: Verb,
        info: CapabilityInfo,
        preview: impl Handler<S, I, PreviewOutcome>,
        run: impl Handler<S, I, O>,
    ) -> Self {
        let input_schema = schema::of_input::<I>();
        let parser = InputParser::new(&input_schema);
        let preview = erase(&input_schema, preview);
        let run = erase(&input_schema, move |state: &S, input: I, context: &Context| {
            reply::encode(&run(state, input, context)?, verb)
        });
        Self {
            description: Capability {
                label: info.label.into(),
                describe: info.describe.into(),
                input_schema,
                output_schema: schema::of_output::<O>(),
                path_input: I::PATH.map(String::from),
                sends_out: verb == Verb::Execute,
                password_input: I::PASSWORD,
                private_inputs: I::PRIVATE.iter().copied().map(String::from).collect(),
                ..Capability::new(info.name, verb, S::DEADLINE)
            },
            validator: Arc::new(move |input| parser.parse::<I>(input).map(drop)),
            run,
            preview,
            recheck: Recheck::Never,
            locate: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// `holds` tells whether the target is still in the state that a call with this input left.
    pub fn rechecked_by<I: Input>(mut self, holds: impl Handler<S, I, bool>) -> Self {
        self.description.needs_recheck = true;
        self.recheck = Recheck::With(erase(&self.description.input_schema, holds));
        self
    }

    /// `locate` names the file that a call changes. The call then comes with the version of that
    /// file which the agent last read.
    pub fn changing_file<I: Input>(mut self, locate: impl Handler<S, I, FileId>) -> Self {
        self.description.changes_file = true;
        self.locate = Some(erase(&self.description.input_schema, locate));
        self
    }

    /// See [`Capability::takes_links`].
    pub fn taking_links(mut self) -> Self {
        self.description.takes_links = true;
        self
    }

    /// See [`Capability::reads_file`].
    pub fn reading_file(mut self) -> Self {
        self.description.reads_file = true;
        self
    }

    /// See [`Capability::shows_images`].
    pub fn showing_images(mut self) -> Self {
        self.description.shows_images = true;
        self
    }

    /// Declares that the source keeps the old state of what a call changes, and fails with
    /// `NeedsApproval` if it cannot and the call has no fingerprint.
    pub fn undoable(mut self) -> Self {
        self.description.may_need_approval = true;
        self
    }

    /// Declares that the handlers hold each path that they touch to a limit on `path`.
    pub fn touching(mut self, paths: SeveralPaths) -> Self {
        self.description.path_input = Some("path".into());
        self.description.several_paths = Some(paths);
        self
    }

    /// Declares that any later write or execute of the agent in this source may undo a call.
    pub fn undone_by_next_change(mut self) -> Self {
        if self.description.verb.has_effect() {
            self.description.needs_recheck = true;
            self.recheck = Recheck::LastChange;
        }
        self
    }

    /// In place of [`Kind::DEADLINE`].
    pub fn with_deadline(mut self, deadline: Duration) -> Self {
        self.description.deadline = deadline;
        self
    }

    /// See [`Capability::window_covers`].
    pub fn window_covering(mut self, words: &'static str) -> Self {
        self.description.window_covers = Some(words);
        self
    }

    /// Declares that the handlers check every page against the call's `bounds.origins`.
    pub fn checking_origins(mut self) -> Self {
        self.description.checks_origins = true;
        self
    }

    /// Declares that the handler holds a call to its `bounds.sites`.
    pub fn covered_by_site(mut self) -> Self {
        self.description.covered_by_site = true;
        self
    }

    /// See [`Capability::finds_paths`]. The handler checks each hit with `bounds.lists`.
    pub fn finding_paths(mut self) -> Self {
        self.description.finds_paths = true;
        self
    }

    /// For a write that [could send data out](Capability::sends_out), as every execute could.
    pub fn sending_out(mut self) -> Self {
        self.description.sends_out = true;
        self
    }

    /// Declares that a call often takes minutes, so that clients run it in the background.
    pub fn long_running(mut self) -> Self {
        self.description.long_running = true;
        self
    }
}

/// One labelled line of a preview.
pub fn fact(label: &str, value: impl Into<String>) -> Fact {
    Fact { label: label.into(), value: value.into() }
}
