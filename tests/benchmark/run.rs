//! The benchmark: it drives the release binary from outside, beside its baselines.
//!
//! This file is not `main.rs`, which Cargo would also take for a test.

#![expect(clippy::disallowed_methods, reason = "it drives real programs")]

/// Stops the benchmark, since a figure for a wrong reply means nothing.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+).into());
        }
    };
}

mod client;
mod fts5;
mod gateway;
mod load;
mod parts;
mod place;
mod processes;
mod report;
mod scale;
mod stdio;
mod timing;
mod vault;

use std::{path::PathBuf, process::ExitCode, sync::LazyLock, time::Duration};

use clap::{Parser, ValueEnum};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures Plexus with confinement, grants and the audit on, and only the rate limit lifted.
/// A missed goal is printed. Only a wrong reply fails the run.
#[derive(Parser)]
#[command(bin_name = "tests/bench")]
struct Args {
    /// All of them, if none is named
    parts: Vec<Part>,
    /// The length of the soak
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=1440))]
    minutes: u64,
    /// The folder of the CISI collection, for `ranking`
    #[arg(long, value_name = "DIR")]
    cisi: Option<PathBuf>,
    /// A further set for `ranking`, in the format of tests/benchmark/questions
    #[arg(long, value_name = "DIR")]
    questions: Vec<PathBuf>,
    /// Prints each call and result of `browser`
    #[arg(long)]
    transcript: bool,
    /// Measures another build, such as an earlier release
    #[arg(long, default_value = env!("CARGO_BIN_EXE_plexus"), hide_default_value = true)]
    binary: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
    #[arg(long, hide = true)]
    echo: bool,
}

static ARGS: LazyLock<Args> = LazyLock::new(Args::parse);

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// A granted read over HTTP, beside a bare axum echo
    Read,
    /// The same read over MCP stdio, beside the official filesystem server
    Mcp,
    /// A read from an added MCP server, beside that server called directly
    Wrapped,
    /// Reads while another agent's writes are being synced
    Syncs,
    /// The size of the MCP tool list, beside that of the first release
    Tools,
    /// Searching 6,000 notes, beside ripgrep
    Search,
    /// The same search with exclusions, beside one without
    Exclusions,
    /// Ranked search in 6,000 notes, beside ripgrep and SQLite's FTS5
    Find,
    /// How well it ranks, beside FTS5's BM25
    Ranking,
    /// An edit beside a plain write; renames and batches in 1,500 to 24,000 notes
    Edit,
    /// One task on a web site, beside Playwright MCP and Chrome DevTools MCP
    Browser,
    /// Start to first reply, and a killed worker to the next good one
    Start,
    /// Memory and CPU time at rest
    Idle,
    /// Reads while another source is frozen or crash-looping
    Isolation,
    /// Searching 60,000 notes, beside 6,000
    Notes,
    /// Ranked search in 60,000 notes, beside 6,000
    FindNotes,
    /// The audit and Activity at a million rows, beside 100,000
    Audit,
    /// 100 agents, beside 10
    Agents,
    /// 500 waiting calls and their approval, beside 50
    Waiting,
    /// An undo history of 5,000 changes, beside 500
    Undo,
    /// 500,000 history rows, beside 50,000
    History,
    /// Memory, descriptors and the write-ahead log under mixed work
    Soak,
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs benchmarks too, unoptimised and without `--bench`.
    let outcome = match (ARGS.echo, ARGS.bench) {
        (true, _) => plexus_echo::serve().map_err(Into::into),
        (_, true) => measure(&ARGS),
        _ => Ok(()),
    };
    outcome.map_or_else(
        |cause| {
            eprintln!("The benchmark failed: {cause}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn measure(args: &Args) -> Result {
    report::machine()?;
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        report::heading(&format!("{part:?}"));
        match part {
            Part::Read => parts::read::run(),
            Part::Mcp => parts::mcp::run(),
            Part::Wrapped => parts::wrapped::run(),
            Part::Syncs => parts::syncs::run(),
            Part::Tools => parts::tools::run(),
            Part::Exclusions => parts::exclusions::run(),
            Part::Search => parts::search::run(),
            Part::Find => parts::find::run(),
            Part::Ranking => parts::ranking::run(),
            Part::Edit => parts::edit::run(),
            Part::Browser => parts::browser::run(),
            Part::Start => parts::start::run(),
            Part::Idle => parts::idle::run(),
            Part::Isolation => parts::isolation::run(),
            Part::Notes => scale::notes::run(),
            Part::FindNotes => scale::notes::run_find(),
            Part::Audit => scale::audit::run(),
            Part::Agents => scale::agents::run(),
            Part::Waiting => scale::waiting::run(),
            Part::Undo => scale::undo::run(),
            Part::History => scale::history::run(),
            Part::Soak => parts::soak::run(Duration::from_mins(args.minutes)),
        }?;
    }
    Ok(())
}
