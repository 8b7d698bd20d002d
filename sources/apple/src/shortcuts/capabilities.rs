//! List the shortcuts, and run one.

use std::{ffi::OsStr, time::Duration};

use plexus_kit::{
    failures::lookup_warning,
    fold::fold,
    format,
    look_alike::{self, composed},
    prelude::*,
};
use plexus_protocol::limits::{APP_DEADLINE, MIB, format_size};

use super::{
    Shortcuts,
    messages::{
        self, LIBRARY, MAX_RUN_MS, NAMES, OUTPUT_BYTES, Shortcut, ShortcutExit, ShortcutLibrary,
        ShortcutRequest, ShortcutRun, run_arguments,
    },
};

const MAX_LISTED: usize = 1000;
const NAME_CHARS: usize = 255;
const INPUT_BYTES: usize = MIB;
/// Shown in place of the launcher's input file, whose path is a host path.
const INPUT_FILE: &str = "<input>.txt";

const LIST: CapabilityInfo = CapabilityInfo {
    name: "list",
    label: "List shortcuts",
    describe: "Lists the owner's Apple Shortcuts and their folders.",
};

const RUN: CapabilityInfo = CapabilityInfo {
    name: "run",
    label: "Run a shortcut",
    describe: "Runs one of the owner's Apple Shortcuts by its exact name, with optional text as \
               input, and returns its output as text. Use it when the owner asks for that \
               shortcut. A shortcut can do anything that the owner can. Unless the owner has \
               turned on Real launch, the call is only recorded and `launched` is false.",
};

pub fn all() -> Vec<CapabilityDef<Shortcuts>> {
    // The longest run, after the name has been looked up.
    let deadline = Duration::from_millis(MAX_RUN_MS as u64) + APP_DEADLINE;
    let run = CapabilityDef::previewed(Verb::Execute, RUN, preview, run).with_deadline(deadline);
    vec![CapabilityDef::read(LIST, list), run.window_covering("every shortcut, not only this one")]
}

#[derive(Serialize, JsonSchema)]
struct ListOutput {
    shortcuts: Vec<Shortcut>,
    folders: Vec<String>,
    truncated: bool,
}

fn list(source: &Shortcuts, _: NoInput, context: &Context) -> Result<ListOutput, Failure> {
    let listed = listing(source.launcher.call(LIBRARY, (), context.cancel)?);
    listed.shortcuts.iter().for_each(|shortcut| context.saw(&shortcut.name));
    Ok(listed)
}

fn listing(ShortcutLibrary { mut shortcuts, mut folders }: ShortcutLibrary) -> ListOutput {
    let truncated = shortcuts.len().max(folders.len()) > MAX_LISTED;
    shortcuts.sort_by_cached_key(|shortcut| fold(&shortcut.name));
    folders.sort_by_cached_key(|folder| fold(folder));
    shortcuts.truncate(MAX_LISTED);
    folders.truncate(MAX_LISTED);
    ListOutput { shortcuts, folders, truncated }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunInput {
    /// The shortcut's exact name, as listed.
    name: String,
    /// Text for the shortcut to work on. It is never taken as a path.
    input: Option<String>,
    /// How long to wait for the shortcut, in milliseconds.
    #[serde(default)]
    timeout_ms: Limit<60_000, MAX_RUN_MS>,
}

impl Input for RunInput {
    const PRIVATE: &'static [&'static str] = &["input"];

    fn check(&self) -> Result<(), Failure> {
        if self.name.trim().is_empty() {
            return Err(invalid("name", "must not be empty"));
        }
        if self.name.chars().count() > NAME_CHARS || self.name.contains(char::is_control) {
            let problem = format!("must be one line of at most {NAME_CHARS} characters");
            return Err(invalid("name", problem));
        }
        if self.input.as_ref().is_some_and(|text| text.len() > INPUT_BYTES) {
            let problem = format!("is over the limit of {}", format_size(INPUT_BYTES));
            return Err(invalid("input", problem));
        }
        Ok(())
    }
}

impl RunInput {
    /// For display only, but quoted so that pasting it into a shell is safe.
    fn command(&self) -> String {
        let arguments =
            run_arguments(&self.name, self.input.as_ref().map(|_| OsStr::new(INPUT_FILE)));
        let quoted: Vec<_> =
            arguments.iter().map(|word| shell_quote(&word.to_string_lossy())).collect();
        format!("shortcuts {}", quoted.join(" "))
    }

    fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.get() as u64)
    }
}

/// Quotes more than it must, such as every name that is not ASCII.
fn shell_quote(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.')) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunOutput {
    ok: bool,
    /// False in record mode: nothing ran.
    launched: bool,
    output: String,
    /// Whether `output` was cut.
    truncated: bool,
    /// Null if nothing ran, or the time ran out.
    exit_code: Option<i32>,
    timed_out: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// In record mode, the command that would have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

/// An approval to record can never launch, and one for a shortcut never runs its look-alike.
fn fingerprint(source: &Shortcuts, typed: &str, name: &str) -> String {
    let mode = mode(source);
    if composed(typed) == composed(name) { mode } else { format!("{mode} of {name}") }
}

fn mode(source: &Shortcuts) -> String {
    if source.real_launch { "Real launch" } else { "Record mode" }.into()
}

fn preview(
    source: &Shortcuts,
    mut input: RunInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let (typed, mut not_found) = (input.name.clone(), None);
    if source.real_launch {
        let names = source.launcher.call(NAMES, (), context.cancel);
        match names.and_then(|names| listed_name(names, &typed)) {
            Ok(name) => input.name = name,
            lookup => not_found = lookup_warning("shortcut", lookup),
        }
    }
    let fingerprint = fingerprint(source, &typed, &input.name);
    let (verb, warning) = if source.real_launch {
        ("Run", Some("A shortcut can do anything that you can. Plexus cannot see its steps."))
    } else {
        ("Record, but do not run,", None)
    };
    let facts = vec![
        fact("Mode", mode(source)),
        fact("Command", input.command()),
        fact("Time limit", format::duration(input.timeout())),
    ];
    let preview = Preview {
        summary: format!("{verb} the shortcut “{}”", input.name),
        facts,
        text: input.input,
        text_label: Some("Input for the shortcut".into()),
        warnings: not_found.into_iter().chain(warning.map(String::from)).collect(),
        launches: Some(source.real_launch),
        ..Preview::default()
    };
    Ok(PreviewOutcome::new(preview, Some(fingerprint)))
}

fn run(source: &Shortcuts, input: RunInput, context: &Context) -> Result<RunOutput, Failure> {
    let look_up = || listed_name(source.launcher.call(NAMES, (), context.cancel)?, &input.name);
    let listed = source.real_launch.then(look_up).transpose()?;
    context.check_fingerprint("The Real launch setting, or which shortcut is meant,", || {
        Ok(fingerprint(source, &input.name, listed.as_ref().unwrap_or(&input.name)))
    })?;
    let outcome = if let Some(name) = listed {
        context.audit("shortcut", name.as_str());
        let request = ShortcutRequest { name, timeout: input.timeout(), input: input.input };
        outcome(source.launcher.call(messages::RUN, &request, context.cancel)?, request.timeout)
    } else {
        let reason = "Record mode: the call was recorded and the shortcut did not run. \
                      Only the owner can turn on Real launch.";
        let (reason, command) = (Some(reason.into()), Some(input.command()));
        RunOutput { ok: true, reason, command, ..RunOutput::default() }
    };
    context.audit("launched", outcome.launched);
    context.audit("exitCode", outcome.exit_code);
    context.audit("timedOut", outcome.timed_out);
    Ok(outcome)
}

/// Only a listed name may run. The program would also take an identifier, which tells the owner
/// nothing of what runs.
fn listed_name(names: Vec<String>, wanted: &str) -> Result<String, Failure> {
    let mut names = look_alike::named(names, String::as_str, wanted, composed)?;
    let (reason, problem) = match names.len() {
        1 => return Ok(names.remove(0)),
        0 => (Reason::NotFound, "No shortcut has that exact name. List them to find it."),
        _ => (Reason::Ambiguous, "Several shortcuts have that name. Ask the owner to rename one."),
    };
    Err(Failure::new(reason, format!("“{wanted}” did not run. {problem}")))
}

fn outcome(ShortcutRun { end, mut output }: ShortcutRun, timeout: Duration) -> RunOutput {
    let truncated = output.len() > OUTPUT_BYTES;
    output.truncate(output.floor_char_boundary(OUTPUT_BYTES));
    let ran = RunOutput { launched: true, output, truncated, ..RunOutput::default() };
    match end {
        ShortcutExit::Succeeded => RunOutput { ok: true, exit_code: Some(0), ..ran },
        ShortcutExit::Failed { exit_code, stderr } => {
            let reason = format!("The shortcut failed. {}", stderr.trim());
            RunOutput { exit_code: Some(exit_code), reason: Some(reason.trim_end().into()), ..ran }
        }
        ShortcutExit::TimedOut => {
            let reason = format!(
                "The shortcut did not end within {} ms, and may still be running. It may be \
                 showing a dialog, or the Mac may be locked. Do not simply run it again.",
                timeout.as_millis()
            );
            RunOutput { timed_out: true, reason: Some(reason), ..ran }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_and_says_so() {
        for (count, truncated) in [(MAX_LISTED, false), (MAX_LISTED + 1, true)] {
            let shortcuts = (0..count).map(|n| Shortcut { name: n.to_string(), folder: None });
            let listed =
                listing(ShortcutLibrary { shortcuts: shortcuts.collect(), folders: vec![] });
            assert_eq!((listed.shortcuts.len(), listed.truncated), (MAX_LISTED, truncated));
        }
    }
}
