//! What Codex says of a run in its error output.

pub const NO_TOOLS_WARNING: &str = "warning: Code Mode is unavailable";

pub struct CodexLog<'a> {
    pub error_line: Option<&'a str>,
    pub had_no_tools: bool,
}

impl<'a> CodexLog<'a> {
    pub fn read(stderr: &'a str, prompt: &str) -> Self {
        let answer = after_prompt(stderr, prompt);
        let error_line =
            answer.unwrap_or(stderr).lines().rev().find_map(|line| line.strip_prefix("ERROR: "));
        // Its own warnings and dated log lines come before anything that the model or a command prints.
        let is_own = |line: &&str| {
            line.starts_with(|c: char| c.is_ascii_digit())
                || ["warning: ", "deprecated: "].iter().any(|start| line.starts_with(start))
        };
        let mut notices = answer.unwrap_or_default().lines().take_while(is_own);
        // It then still exits with 0.
        let had_no_tools = notices.any(|line| line.starts_with(NO_TOOLS_WARNING));
        Self { error_line, had_no_tools }
    }
}

/// What follows the echo of the prompt. Only the end of the error output is kept, so the echo may
/// be there in part, or not at all.
fn after_prompt<'a>(stderr: &'a str, prompt: &str) -> Option<&'a str> {
    let echo = format!("\nuser\n{prompt}\n");
    stderr.split_once(&echo).map(|(_, rest)| rest).or_else(|| {
        let kept = stderr.trim_start_matches([char::REPLACEMENT_CHARACTER, '\n']);
        let mut cuts = kept.rmatch_indices('\n').map(|(at, _)| kept.split_at(at + 1));
        cuts.find(|(start, _)| echo.ends_with(start)).map(|(_, rest)| rest)
    })
}
