//! The vault's layout. Paths are relative to the vault.

/// The notes that the person and the agents both edit. Each round has a folder with two.
pub const SHARED: &str = "Shared";
/// The notes that batches create.
pub const MADE: &str = "Made";
/// The notes that the owner excludes for one agent, in the middle of a round.
pub const KEPT: &str = "Kept";

/// Agents insert their lines below it, and the person above.
pub const HEADING: &str = "## Agents";

/// How the name of a folder starts that is excluded from the start. The person renames it in each
/// round.
const PRIVATE: &str = "Sealed";
const DIARY: &str = "Diary.md";
/// It is excluded from the start as well.
pub const TAG: &str = "#health";
pub const TAGGED: &str = "Checkup.md";
pub const TAGGED_TEXT: &str = "have blight";
/// The names and words that those two exclusions hide.
pub const HIDDEN: [&str; 5] = [PRIVATE, DIARY, "were bought", TAGGED, TAGGED_TEXT];

pub fn of_round(round: usize, index: usize) -> String {
    format!("{}/{index}.md", folder(round))
}

pub fn folder(round: usize) -> String {
    format!("{SHARED}/{round}")
}

/// A note of the round that the mark belongs to.
pub fn shared(mark: &str, index: usize) -> String {
    of_round(mark.split('-').nth(1).unwrap().parse().unwrap(), index)
}

pub fn made(mark: &str) -> String {
    format!("{MADE}/{mark}.md")
}

pub fn kept(mark: &str) -> String {
    format!("{KEPT}/{mark}.md")
}

/// The name of the private folder when that round begins.
pub fn private(round: usize) -> String {
    format!("{PRIVATE} {round}")
}

pub fn diary(round: usize) -> String {
    format!("{}/{DIARY}", private(round))
}
