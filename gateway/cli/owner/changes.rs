//! `plexus changes`.

use jiff::Timestamp;
use plexus_policy::clip;
use plexus_protocol::{history::ChangedFile, limits::CHANGES_PER_PAGE};
use plexus_wire::{ChangeList, ChangeView, UnavailableHistory};

use super::{OwnerClient, audit::query_string, time, undo};
use crate::{client::GatewayClient, prelude::*};

/// How much of one call's files and diffs a list shows.
const LISTED_ROWS: usize = 40;
const LISTED_ROW_CHARS: usize = 400;

#[derive(clap::Args)]
#[command(after_help = "\
The old state of each file is kept for 30 days. `plexus undo` takes a change back.

Examples:
  plexus changes
  plexus changes --agent claude --since 1h --short
  plexus changes AUDIT_ID")]
pub struct Args {
    /// Show only this call or undo, with its diffs in full
    #[arg(value_name = "AUDIT_ID", conflicts_with_all = ["agent", "since", "limit"])]
    id: Option<String>,
    /// Only this agent's changes
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// From this moment: 2h (ago), 2026-03-01 or 2026-03-01T09:30
    #[arg(long, value_name = "WHEN", value_parser = time::moment)]
    since: Option<Timestamp>,
    /// How many of the newest calls and undos to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// One line for each, with no diffs
    #[arg(long)]
    short: bool,
}

/// The changes under one audit id, of which there is at least one. An undo has one for each change
/// that it took back.
struct ChangeGroup(Vec<ChangeView>);

#[derive(Default)]
struct Listing {
    groups: Vec<ChangeGroup>,
    has_older: bool,
    unavailable: Vec<UnavailableHistory>,
}

pub fn run(args: &Args, output: Printer) -> Result {
    let owner = OwnerClient::connect()?.unlock("see what was changed", output)?;
    let Listing { mut groups, has_older, unavailable } = list(&owner, args)?;
    if let (Some(id), [], []) = (&args.id, &groups[..], &unavailable[..]) {
        return Err(Error::failed(format!(
            "No change is kept under `{id}`. Give a whole id, as `plexus changes` shows it."
        )));
    }
    let most_rows = (args.id.is_none() && !output.json).then_some(LISTED_ROWS);
    if !args.short {
        groups.iter_mut().try_for_each(|group| group.add_diffs(&owner, most_rows, output))?;
    }
    let changes = Vec::from_iter(groups.iter().flat_map(|group| &group.0));
    let report = json!({"changes": changes, "truncated": has_older, "unavailable": unavailable});
    output.show(&report, |page| {
        if groups.is_empty() {
            page.line("No change is listed.");
        } else if args.short {
            let headers = ["TIME", "AUDIT ID", "BY", "SOURCE", "FILES", "UNDONE", "SUMMARY"];
            page.table(&headers, groups.iter().map(ChangeGroup::row));
        } else {
            for (index, group) in groups.iter().enumerate() {
                if index > 0 {
                    page.blank();
                }
                group.draw(most_rows, page);
            }
        }
        if has_older {
            page.blank();
            page.line("There are older changes. A higher --limit shows them.");
        }
        for UnavailableHistory { source, message } in &unavailable {
            page.warning(format!("{source} could not list its changes. {message}"));
        }
    })
}

/// Reads on to the first change of a group past the limit, so that the last group is whole.
fn list(owner: &GatewayClient, args: &Args) -> Result<Listing> {
    let limit = usize::from(args.limit);
    let (mut listing, mut page_size, mut before) = (Listing::default(), limit + 1, None);
    loop {
        let query = query_string(&[
            ("limit", Some(page_size.to_string())),
            ("before", before),
            ("auditId", args.id.clone()),
            ("agentId", args.agent.clone()),
            ("since", args.since.map(|at| at.to_string())),
        ]);
        let page: ChangeList = owner.get(&format!("/changes?{query}"))?;
        page.changes.into_iter().for_each(|view| listing.add(view, limit));
        for missing in page.unavailable {
            if listing.unavailable.iter().all(|known| known.source != missing.source) {
                listing.unavailable.push(missing);
            }
        }
        let Some(next) = page.next.filter(|_| !listing.has_older) else { return Ok(listing) };
        (page_size, before) = (CHANGES_PER_PAGE, Some(next));
    }
}

/// The same change with all its files, and their diffs.
pub fn with_diffs(owner: &GatewayClient, view: &ChangeView) -> Result<ChangeView> {
    let (source, key) = (url_encode(&view.source), url_encode(&view.change.key));
    owner.get(&format!("/sources/{source}/change?key={key}"))
}

impl Listing {
    fn add(&mut self, view: ChangeView, limit: usize) {
        match self.groups.iter().rposition(|group| group.id() == view.change.audit_id) {
            Some(index) => self.groups[index].0.push(view),
            None if self.groups.len() < limit => self.groups.push(ChangeGroup(vec![view])),
            None => self.has_older = true,
        }
    }
}

impl ChangeGroup {
    fn id(&self) -> &str {
        &self.0[0].change.audit_id
    }

    /// Asks for no more than will be shown.
    fn add_diffs(
        &mut self,
        owner: &GatewayClient,
        most_rows: Option<usize>,
        output: Printer,
    ) -> Result {
        let mut rows = 0;
        for view in &mut self.0 {
            match with_diffs(owner, view) {
                Ok(whole) => *view = whole,
                // It may have been dropped since it was listed.
                Err(error) if error.exit == Exit::Failed => output.note(|page| {
                    page.warning(format!("{} has no diffs. {error}", view.change.audit_id));
                }),
                Err(error) => return Err(error),
            }
            let diffs = view.change.files.iter().map(|file| file.diff.as_deref().unwrap_or(""));
            rows += diffs.map(|diff| 1 + hunks(diff).lines().count()).sum::<usize>();
            if most_rows.is_some_and(|most| rows >= most) {
                break;
            }
        }
        Ok(())
    }

    fn row(&self) -> [String; 7] {
        let ChangeView { at, change, .. } = &self.0[0];
        let mut sources = Vec::from_iter(self.0.iter().map(|view| view.source.as_str()));
        sources.sort_unstable();
        sources.dedup();
        let files: usize = self.0.iter().map(|view| view.change.file_count).sum();
        let summary = match self.0.len() {
            1 => change.summary.clone(),
            all => format!("Undo of {}", count(all, "change")),
        };
        // No agent's name has a space.
        let by = change.agent_id.clone().unwrap_or_else(|| "the owner".into());
        let (id, undone) = (self.id().into(), self.undone().into());
        [local_time(*at), id, by, sources.join(","), files.to_string(), undone, summary]
    }

    fn undone(&self) -> &'static str {
        let changes = || self.0.iter().map(|view| &view.change);
        if changes().all(|change| change.is_undone) {
            "yes"
        } else if changes().any(|it| it.is_undone || it.files.iter().any(|file| file.is_undone)) {
            "in part"
        } else {
            "no"
        }
    }

    fn draw(&self, most_rows: Option<usize>, page: &mut TextPage) {
        let [at, id, by, sources, _, undone, summary] = self.row();
        let state = match undone.as_str() {
            "yes" => "  UNDONE",
            "in part" => "  UNDONE IN PART",
            _ => "",
        };
        page.heading(format!("{id}  by {by}  in {sources}  at {at}{state}"));
        page.line(format!("  {summary}"));
        let (mut room, program) = (Room { rows: most_rows, is_cut: false }, shell::program());
        for ChangeView { change, .. } in &self.0 {
            if self.0.len() > 1 && room.take() {
                page.line(format!("  {}", change.summary));
            }
            for file in &change.files {
                draw_file(file, change.is_undone, &mut room, page);
                if change.is_run && !file.is_undone && most_rows.is_none() {
                    page.command(undo::file_command(&id, &file.path));
                }
            }
            if let Some(more @ 1..) = change.file_count.checked_sub(change.files.len())
                && room.take()
            {
                page.line(format!("  And {}.", count(more, "more file")));
            }
        }
        let is_open_run = self.0[0].change.is_run && undone != "yes";
        if is_open_run {
            page.line(undo::RUN_RULE);
        }
        if room.is_cut || (is_open_run && most_rows.is_some()) {
            page.line(match is_open_run {
                true => "To see all of it, with the command for each file:",
                false => "This is cut short. To see all of it:",
            });
            page.command(format!("{program} changes {}", shell::quote(&id)));
        }
        if !is_open_run && undone != "yes" {
            page.line("To take it back:");
            page.command(format!("{program} undo {}", shell::quote(&id)));
        }
    }
}

/// What may still be printed of one group.
struct Room {
    rows: Option<usize>,
    is_cut: bool,
}

impl Room {
    /// Whether one more row fits.
    fn take(&mut self) -> bool {
        let fits = self.rows != Some(0);
        self.rows = self.rows.map(|rows| rows.saturating_sub(1));
        self.is_cut |= !fits;
        fits
    }
}

fn draw_file(file: &ChangedFile, is_all_undone: bool, room: &mut Room, page: &mut TextPage) {
    if !room.take() {
        return;
    }
    let undone = if file.is_undone && !is_all_undone { "(undone) " } else { "" };
    page.line(format!("  {undone}{}", file_in_words(file)));
    for row in hunks(file.diff.as_deref().unwrap_or_default()).split_inclusive('\n') {
        if !room.take() {
            return;
        }
        if room.rows.is_some() && row.chars().nth(LISTED_ROW_CHARS).is_some() {
            room.is_cut = true;
            page.diff(&clip(row, LISTED_ROW_CHARS));
        } else {
            page.diff(row);
        }
    }
    file.note.iter().for_each(|note| page.line(format!("    {note}")));
}

pub fn file_in_words(ChangedFile { path, change, to, .. }: &ChangedFile) -> String {
    let to = to.as_ref().map(|to| format!(" → {to}")).unwrap_or_default();
    format!("{} {path}{to}", json_name(change))
}

/// A diff without the two lines that name its file.
pub fn hunks(diff: &str) -> &str {
    let after =
        |text: &str, start: &str| Some(text.strip_prefix(start)?.find('\n')? + start.len() + 1);
    let second = after(diff, "--- ").map(|at| &diff[at..]);
    second.and_then(|rest| Some(&rest[after(rest, "+++ ")?..])).unwrap_or(diff)
}
