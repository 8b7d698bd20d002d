//! A call that changes files: its preview, and its run. Both make the same plan.

use plexus_kit::prelude::*;
use plexus_protocol::{
    limits::CHANGE_DEADLINE,
    preview::{FINGERPRINT_DETAIL, split_fingerprint},
    read_receipt::{FileId, ReadReceipt},
};
use sha2::Digest;

use super::{
    ChangeOutput, CommitError, Editable, EditableFolder, Operation, Planned, Planner, card, commit,
    folder::TRIES,
};
use crate::{
    FileError, OpenRoot,
    history::{
        FileWrite, Header, NotKept, Record, Step, changed_files, intent_of, needs_approval, size_of,
    },
    version::{self, version_of},
};

/// A whole call's summary and output.
pub type CallPlan<T> = Result<(String, T), Failure>;

#[derive(Serialize, JsonSchema)]
pub struct Done<T> {
    ok: bool,
    #[serde(flatten)]
    output: T,
}

pub fn declare<K: Editable, O: Operation>() -> CapabilityDef<K> {
    let plan = |input: &O, planner: &mut Planner| {
        plan_one(input, planner).map(|Planned { summary, output }| (summary, output))
    };
    let capability = declare_with::<K, O, ChangeOutput>(O::INFO, plan);
    match O::SEVERAL_PATHS {
        Some(paths) => capability.touching(paths),
        None => capability.changing_file(|source: &K, _: O, context| {
            file_of(&source.folder().root.open(context)?, context)
        }),
    }
}

pub fn declare_with<K: Editable, I: Input, T: Serialize + JsonSchema + 'static>(
    info: CapabilityInfo,
    plan: fn(&I, &mut Planner) -> CallPlan<T>,
) -> CapabilityDef<K> {
    CapabilityDef::previewed(
        Verb::Write,
        info,
        move |source: &K, input: I, context| {
            preview(source.folder(), |it| plan(&input, it), context)
        },
        move |source: &K, input: I, context| run(source.folder(), |it| plan(&input, it), context),
    )
    .rechecked_by(|source: &K, _: I, context| source.folder().is_still_changed(context))
    .undoable()
    .with_deadline(CHANGE_DEADLINE)
}

pub fn plan_one<O: Operation>(input: &O, planner: &mut Planner) -> Result<Planned, Failure> {
    planner.op = O::INFO.name;
    input.plan(planner)
}

/// A plan that can be carried out.
struct ReadyChange<T> {
    output: T,
    steps: Vec<Step>,
    card: Preview,
    fingerprint: String,
    not_kept: Option<NotKept>,
}

/// The error says also whether the agent may be told at once.
fn prepare<T>(
    folder: &EditableFolder,
    tree: &OpenRoot,
    plan: &impl Fn(&mut Planner) -> CallPlan<T>,
    context: &Context,
) -> Result<Result<ReadyChange<T>, (Failure, bool)>, Failure> {
    let mut planner = Planner::new(tree, context);
    let (summary, output) = match plan(&mut planner) {
        Ok(planned) => planned,
        Err(failure) => return Ok(Err((failure, planner.is_readable))),
    };
    let Planner { draft, mut card, mut fingerprint, presence, hidden_failure, .. } = planner;
    hidden_failure.map_or(Ok(()), Err)?;
    let steps = draft.into_steps();
    let not_kept = folder.history.check_room(size_of(&steps)).err().filter(|_| !steps.is_empty());
    if let Some(cause) = &not_kept {
        cause.warn(&mut card);
        fingerprint.update("not kept");
    }
    let fingerprint =
        format!("{}{FINGERPRINT_DETAIL}{presence}", hex::encode(fingerprint.finalize()));
    let card = Preview { summary, ..card };
    Ok(Ok(ReadyChange { output, steps, card, fingerprint, not_kept }))
}

fn preview<T>(
    folder: &EditableFolder,
    plan: impl Fn(&mut Planner) -> CallPlan<T>,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    // Another call's change may be half done.
    let _writing = folder.root.lock(context.cancel)?;
    Ok(match prepare(folder, &folder.root.open(context)?, &plan, context)? {
        Ok(ReadyChange { steps, card, fingerprint, .. }) => {
            PreviewOutcome::new(card::with_steps(card, steps), Some(fingerprint))
        }
        Err((failure, _)) if failure.reason == Reason::Cancelled => return Err(failure),
        Err((failure, tells_agent)) => {
            PreviewOutcome { refusal: Some(failure), tells_agent, ..PreviewOutcome::default() }
        }
    })
}

fn run<T>(
    folder: &EditableFolder,
    plan: impl Fn(&mut Planner) -> CallPlan<T>,
    context: &Context,
) -> Result<Done<T>, Failure> {
    let (intent, is_approved) = (intent_of(context)?, context.call.fingerprint.is_some());
    folder.while_locked(context.cancel, |lock| {
        let (tree, mut tries) = (folder.root.open(context)?, 0);
        loop {
            tries += 1;
            let change = match prepare(folder, &tree, &plan, context)? {
                Ok(change) => change,
                // A file may have been saved while the plan was made.
                Err((failure, _)) if failure.reason == Reason::Io && tries < TRIES => continue,
                Err((failure, _)) if is_approved && is_outdated(&failure) => {
                    return Err(changed_since_approval("The target"));
                }
                Err((failure, _)) => return Err(failure),
            };
            let ReadyChange { output, steps, card, fingerprint, not_kept } = change;
            if card.always_asks && !is_approved {
                return Err(needs_approval());
            }
            if context.call.fingerprint.as_ref().is_some_and(|it| !still_holds(it, &fingerprint)) {
                return Err(changed_since_approval("The target"));
            }
            context.cancel.check()?;
            let header = Header::of_call(intent, &context.call.capability, card.summary);
            let record = Record { header, steps };
            let committed = match record.steps[..] {
                [] => Ok(()),
                _ => commit(&tree, lock, &record, not_kept.is_none()),
            };
            match committed {
                Ok(()) => {
                    report(&tree, &record, not_kept.is_none(), context);
                    return Ok(Done { ok: true, output });
                }
                Err(CommitError::File(_, FileError::Changed)) if tries < TRIES => {}
                Err(CommitError::File(path, error)) => return Err(error.at(&path)),
                Err(CommitError::NotKept(cause)) => return Err(cause.refuse(context)),
                Err(CommitError::Failed(failure)) => return Err(failure),
            }
        }
    })
}

fn still_holds(approved: &str, now: &str) -> bool {
    let (approved, now) = (split_fingerprint(approved), split_fingerprint(now));
    approved.0 == now.0 && approved.1.bytes().zip(now.1.bytes()).all(|(then, now)| then <= now)
}

/// Whether the plan failed on something that its preview must have found otherwise.
fn is_outdated(failure: &Failure) -> bool {
    use Reason::{AlreadyExists, Ambiguous, NoMatch, NotFound};
    matches!(failure.reason, NoMatch | Ambiguous | NotFound | AlreadyExists)
}

fn report(tree: &OpenRoot, Record { header, steps }: &Record, is_kept: bool, context: &Context) {
    context.audit("summary", header.summary.as_str());
    context.audit("files", changed_files(steps).count());
    context.audit("undoable", is_kept && !steps.is_empty());
    // The agent knows what it has changed in a file that it had read, so it may still replace that.
    if let [Step::Write(FileWrite { old: Some(old), new: Some(new), .. })] = &steps[..]
        && context.call.last_read.is_some()
        && let Ok(file) = file_of(tree, context)
        && let Some(read) = version::last_read(&file, context)
        && read.version == version_of(old)
    {
        context.report_read(ReadReceipt {
            file,
            version: version_of(new),
            part: read.part.clone(),
        });
    }
}

/// The file that the call's `path` names.
fn file_of(tree: &OpenRoot, context: &Context) -> Result<FileId, Failure> {
    #[derive(Deserialize)]
    struct WithPath {
        path: RelativePath,
    }
    let WithPath { path } =
        context.call.input.parse().map_err(|_| invalid("path", "is required"))?;
    Ok(tree.id_of(&tree.resolve(&path).map_err(|error| error.at(&path))?))
}
