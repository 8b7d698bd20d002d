//! The `run` capability: its input, its preview and its result.

use std::time::Duration;

use plexus_kit::{format, prelude::*};
use plexus_protocol::limits::{APP_DEADLINE, format_size};
use plexus_source_files::history::intent_of;

use crate::{
    Coding, CodingCli,
    messages::{
        ChangedFile, CliRunEnd, CliRunReport, CliRunRequest, Coverage, DEFAULT_RUN_MS, MAX_RUN_MS,
        OUTLOOK, PROMPT_BYTES, RUN, UndoOutlook,
    },
    undo_terms,
};

/// The audit keeps only so many values of a record.
const CHANGES_AUDITED: usize = 50;

pub fn definition<C: CodingCli>() -> CapabilityDef<Coding<C>> {
    // The longest wait for the folder's lock, the longest run, and the work before and after it.
    let deadline = Duration::from_millis(2 * MAX_RUN_MS as u64) + 2 * APP_DEADLINE;
    let info = CapabilityInfo { name: "run", label: C::RUN_LABEL, describe: C::RUN_DESCRIPTION };
    CapabilityDef::previewed(Verb::Execute, info, preview::<C>, run::<C>)
        .with_deadline(deadline)
        .undoable()
        .long_running()
        .window_covering("every prompt, not only this one")
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CodingInput {
    /// The whole task, in plain words. A run remembers no earlier one and cannot ask back.
    prompt: String,
    /// The folder to start in, relative to the workspace. It must exist.
    cwd: Option<String>,
    /// How long the run may take, in milliseconds.
    #[serde(default)]
    timeout_ms: Limit<DEFAULT_RUN_MS, MAX_RUN_MS>,
}

impl Input for CodingInput {
    // `cwd` is not a `PATH` input: a constraint on it would only seem to narrow the jail.
    const PRIVATE: &'static [&'static str] = &["prompt"];

    fn check(&self) -> Result<(), Failure> {
        if self.prompt.trim().is_empty() {
            return Err(invalid("prompt", "must not be empty"));
        }
        if self.prompt.len() > PROMPT_BYTES {
            let problem = format!("is over the limit of {}", format_size(PROMPT_BYTES));
            return Err(invalid("prompt", problem));
        }
        self.cwd().map(drop)
    }
}

impl CodingInput {
    fn cwd(&self) -> Result<RelativePath, Failure> {
        RelativePath::parse(self.cwd.as_deref().unwrap_or_default())
            .map_err(|failure| refused("cwd", failure))
    }

    fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.get() as u64)
    }
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CodingOutput {
    /// The CLI ended without an error, which does not prove that the work is done.
    ok: bool,
    /// False in record mode: nothing ran.
    launched: bool,
    /// Always true: nothing runs outside the jail.
    sandboxed: bool,
    /// The CLI's last message.
    output: String,
    /// Whether `output` was cut.
    truncated: bool,
    /// Null if nothing ran, or the run was stopped.
    exit_code: Option<i32>,
    timed_out: bool,
    /// The files that differ from before the run, the least nested first.
    changed_files: Vec<ChangedFile>,
    /// Whether more files may have changed than are listed.
    changed_files_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// The mode is part of the fingerprint, so an approval to record can never launch.
fn mode<C>(source: &Coding<C>) -> String {
    if source.real_launch { "Real launch" } else { "Record mode" }.into()
}

fn preview<C: CodingCli>(
    source: &Coding<C>,
    input: CodingInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let warning = "It can run any command in its jail: change or delete any file in its folder, \
                   send them to the hosts that it reaches, and use your account with the model's provider.";
    let verb = if source.real_launch { "Run" } else { "Record, but do not run," };
    let cwd = input.cwd()?;
    let mut facts = vec![
        fact("Mode", mode(source)),
        fact("Starts in", if cwd.is_root() { "The top of its folder" } else { cwd.as_str() }),
        fact("Time limit", format::duration(input.timeout())),
    ];
    facts.extend(source.real_launch.then(|| fact("Network", source.network.as_str())));
    let mut warnings = Vec::from_iter(source.real_launch.then(|| warning.into()));
    if source.real_launch && !context.call.bounds.exclusions.tags.is_empty() {
        warnings.push(
            "It can read the notes that you excluded by tag: a jail hides only folders and files."
                .into(),
        );
    }
    let mut preview = Preview {
        summary: format!("{verb} {} on this prompt", C::INFO.label),
        facts,
        text: Some(input.prompt),
        text_label: Some("Prompt".into()),
        warnings,
        launches: Some(source.real_launch),
        ..Preview::default()
    };
    let mut coverage = Coverage::Whole;
    if source.real_launch {
        let exclusions = &context.call.bounds.exclusions;
        let outlook: UndoOutlook = source.launcher()?.call(OUTLOOK, exclusions, context.cancel)?;
        undo_terms::describe(&outlook, &mut preview);
        coverage = outlook.coverage;
    }
    Ok(PreviewOutcome::new(preview, Some(undo_terms::fingerprint(&mode(source), coverage))))
}

fn run<C: CodingCli>(
    source: &Coding<C>,
    input: CodingInput,
    context: &Context,
) -> Result<CodingOutput, Failure> {
    let required = undo_terms::required(&mode(source), context)?;
    if !source.real_launch {
        context.audit("launched", false);
        let reason = format!(
            "Record mode: the call was recorded and {} did not run. Only the owner can turn on \
             Real launch.",
            C::INFO.label
        );
        return Ok(CodingOutput {
            ok: true,
            sandboxed: true,
            reason: Some(reason),
            ..CodingOutput::default()
        });
    }
    let (cwd, timeout, exclusions) =
        (input.cwd()?, input.timeout(), context.call.bounds.exclusions.clone());
    let intent = intent_of(context)?.clone();
    let request =
        CliRunRequest { cwd, timeout, exclusions, intent, required, prompt: input.prompt };
    let report = source.launcher()?.call(RUN, &request, context.cancel);
    let report = report.map_err(|failure| undo_terms::explain(failure, context))?;
    audit(&report, context);
    outcome(C::INFO.label, report, request.timeout)
}

/// What the owner most needs comes first, since the audit cuts a long record at its end.
fn audit(CliRunReport { end, changes, kept, folder, jail, .. }: &CliRunReport, context: &Context) {
    context.audit("launched", true);
    context.audit("exitCode", end.exit_code());
    context.audit("timedOut", matches!(end, CliRunEnd::TimedOut));
    if changes.autorun_count > 0 {
        context.audit("runsLaterCount", changes.autorun_count);
        context.audit("runsLater", json!(changes.autorun));
    }
    if !changes.unscanned.is_empty() {
        context.audit("notSearched", json!(changes.unscanned));
    }
    context.audit("undoable", kept.as_ref().is_some_and(|kept| kept.files > 0));
    if let Some(kept) = kept.as_ref().filter(|kept| kept.not_kept > 0) {
        context.audit("notKeptCount", kept.not_kept);
    }
    context.audit("folder", folder.as_str());
    context.audit("command", json!(jail.get(1..)));
    context.audit("changedCount", changes.count);
    let paths = changes.listed.iter().take(CHANGES_AUDITED).map(|file| file.path.as_str());
    context.audit("changed", Vec::from_iter(paths));
    context.audit("jail", json!(jail));
}

fn outcome(label: &str, report: CliRunReport, timeout: Duration) -> Result<CodingOutput, Failure> {
    let CliRunReport { end, output, truncated, changes, refused, .. } = report;
    let ran = CodingOutput {
        launched: true,
        sandboxed: true,
        output,
        truncated,
        exit_code: end.exit_code(),
        changed_files_truncated: changes.count > changes.listed.len()
            || !changes.unscanned.is_empty(),
        changed_files: changes.listed,
        ..CodingOutput::default()
    };
    let stopped = |cause: &str| Some(format!("{label} {cause}, and was stopped part-way."));
    let ended = match end {
        CliRunEnd::Succeeded => CodingOutput { ok: true, ..ran },
        CliRunEnd::Failed { error_text, .. } => {
            let reason = format!("{label} failed. {error_text}").trim_end().into();
            CodingOutput { reason: Some(reason), ..ran }
        }
        CliRunEnd::TimedOut => {
            let reason = stopped(&format!("did not end within {} ms", timeout.as_millis()));
            CodingOutput { timed_out: true, reason, ..ran }
        }
        CliRunEnd::TooMuchOutput => CodingOutput { reason: stopped("printed far too much"), ..ran },
        CliRunEnd::Cancelled => {
            let message = format!(
                "The call was cancelled and {label} was stopped part-way. Look at the folder \
                 before you run it again."
            );
            return Err(Failure::new(Reason::OutcomeUnknown, message));
        }
    };
    let reason = ended.reason.iter().cloned().chain(refused).reduce(|a, b| format!("{a}\n{b}"));
    Ok(CodingOutput { reason, ..ended })
}
