//! The limits that hold across sources. `docs/protocol.md` lists them.

use std::time::Duration;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

const DAY: Duration = Duration::from_hours(24);

pub const BODY_BYTES: usize = 8 * MIB;
pub const ANONYMOUS_BODY_BYTES: usize = 64 * KIB;
/// The recursion limit of `serde_json`, which refuses this many levels.
pub const JSON_DEPTH: usize = 128;
/// The values in one body. Parsed, a value takes some fifty times the two bytes of its shortest text.
pub const JSON_VALUES: usize = 100_000;
pub const FILE_BYTES: usize = 16 * MIB;
/// The cache of one vault's text. Notes that do not fit are read for each search.
pub const SEARCH_CACHE_BYTES: usize = 512 * MIB;
pub const FRAME_BYTES: usize = 32 * MIB;
/// How long a client may take over its headers, and again over its body.
pub const REQUEST_READ_TIME: Duration = Duration::from_secs(30);
pub const CONNECTIONS: usize = 4096;
/// All bodies that are still arriving, and all replies that their clients have yet to take.
pub const TRANSFER_BYTES: usize = 256 * MIB;

pub const CALLS_PER_SECOND: u32 = 100;
/// A burst may use this many seconds' worth of calls at once.
pub const BURST_SECONDS: u32 = 5;
pub const PENDING_PER_AGENT: usize = 512;
/// The inputs of all calls that wait, for the owner or for a source, or that run.
pub const INPUT_BYTES: usize = 96 * MIB;
/// One agent's share of those, so that it cannot crowd out the others.
pub const INPUT_BYTES_PER_AGENT: usize = 64 * MIB;
/// An input up to this size is accepted however full that budget is.
pub const SMALL_INPUT_BYTES: usize = 64 * KIB;
/// Files whose version is remembered. The oldest receipts are forgotten first.
pub const READ_RECEIPTS_PER_AGENT: usize = 50_000;
/// Requests that are held back, rather than refused, while their agent is over its rate.
pub const DELAYED_PER_AGENT: u32 = 2048;
pub const STREAMS_PER_AGENT: usize = 8;
/// Background runs that are under way.
pub const RUNS_PER_AGENT: usize = 8;
/// The oldest settled call is forgotten early when one more would pass either of these.
pub const KEPT_CALLS_PER_AGENT: usize = 4096;
pub const KEPT_OUTPUT_BYTES_PER_AGENT: usize = 256 * MIB;
pub const LONG_POLLS_PER_AGENT: usize = 1024;
/// Requests without a valid credential that are audited in one burst; then one a second.
pub const AUDITED_AUTH_FAILURES: u32 = 60;
/// The oldest session ends when one more begins.
pub const SESSIONS_PER_AGENT: usize = 1024;
/// The oldest token ends when one more is issued.
pub const TOKENS_PER_AGENT: usize = 1024;
pub const CALLS_PER_SOURCE: usize = 256;
/// Previews that run at one time. More wait, and none counts towards [`CALLS_PER_SOURCE`].
pub const PREVIEWS_PER_SOURCE: usize = 16;
pub const CAPABILITIES_PER_REQUEST: usize = 128;
/// An agent's purpose and an owner's reason.
pub const NOTE_CHARS: usize = 2000;
pub const SECRET_BYTES: usize = 16 * KIB;
/// A constraint that an agent sends.
pub const CONSTRAINT_BYTES: usize = 8 * KIB;
/// For one source, and again for each agent in it.
pub const EXCLUSIONS: usize = 1000;
pub const EXCLUSION_CHARS: usize = 1000;
/// How many files of an excluded folder are remembered.
pub const FOLDER_SAMPLES: usize = 9;
/// In one listing of what can be excluded.
pub const LISTED_ITEMS: usize = 10_000;
pub const CHANGES_PER_BATCH: usize = 500;
/// The old and new content of all the files that one call changes.
pub const CHANGE_BYTES: usize = 256 * MIB;
/// The old states that one source keeps.
pub const HISTORY_MIB: usize = 1024;
pub const CHANGES_PER_PAGE: usize = 500;
/// For a source that lists its own tools.
pub const TOOLS_PER_SOURCE: usize = 256;
pub const TOOL_NAME_CHARS: usize = 128;
pub const TOOL_BYTES: usize = 64 * KIB;
/// Well under [`JSON_DEPTH`], since records and replies wrap a definition.
pub const TOOL_DEPTH: usize = 64;
pub const LISTING_BYTES: usize = 2 * MIB;

pub const ENROLLMENT_LIFE: Duration = Duration::from_mins(15);
pub const SESSION_LIFE: Duration = Duration::from_hours(1);
pub const TOKEN_LIFE: Duration = Duration::from_mins(15);
pub const PENDING_LIFE: Duration = DAY;
pub const APPROVAL_LIFE: Duration = Duration::from_hours(1);
pub const SITE_GRANT_LIFE: Duration = Duration::from_mins(15);
/// How long the identical call can collect an answer that no caller has had.
pub const ANSWER_LIFE: Duration = Duration::from_hours(1);
/// How long a settled call is remembered: its status, a denial, or a background run's result.
pub const SETTLED_LIFE: Duration = DAY;
pub const READ_RECEIPT_LIFE: Duration = DAY;
/// How long the old state of a changed file is kept.
pub const HISTORY_LIFE: Duration = DAY.saturating_mul(30);
pub const EXPORT_LIFE: Duration = DAY;
pub const CUSTOM_WINDOW: Duration = DAY.saturating_mul(30);
pub const STATUS_WAIT: Duration = Duration::from_secs(300);

/// How long an MCP call waits for the owner or for a run. Many clients give up after 60 s.
pub const MCP_WAIT: Duration = Duration::from_secs(45);
/// Clients allow 60 to 64, their own prefix included.
pub const MCP_NAME_CHARS: usize = 48;
/// The text of one result. Claude Code gives a model 50,000 characters, and Codex at best 48,000 bytes.
pub const MCP_RESULT_BYTES: usize = 40_000;
/// Codex cuts the middle out of a result over 12,000 bytes if it does not know its model.
pub const MCP_CODEX_RESULT_BYTES: usize = 11_000;
/// What a client may ask for instead. A message holds it twice, and escaping can double one copy.
pub const MCP_LEAST_RESULT_BYTES: usize = 4000;
pub const MCP_MOST_RESULT_BYTES: usize = MCP_OUTPUT_BYTES / 4;
/// An output with more JSON values is given as text. It is too long for any client to get whole.
pub const MCP_PARSED_VALUES: usize = MCP_MOST_RESULT_BYTES / 2;
/// The images of one result, as base64. Some clients refuse a result over 1 MB.
pub const MCP_IMAGE_BYTES: usize = 700_000;
/// In pixels. Clients scale a larger image down.
pub const MCP_IMAGE_SIDE: u32 = 2000;
/// An image with more is not decoded.
pub const IMAGE_PIXELS: u64 = 64_000_000;
/// How long the rest of a cut result is kept.
pub const PARTS_LIFE: Duration = Duration::from_hours(1);
/// The oldest rest goes when one more would pass either of these.
pub const PARTS_BYTES_PER_AGENT: usize = 64 * MIB;
pub const PARTS_BYTES: usize = 128 * MIB;
/// The TypeScript SDK disconnects at a line of 10 MiB.
pub const MCP_OUTPUT_BYTES: usize = 8 * MIB;
/// In one `plexus mcp`. It reads no further request until one of them ends.
pub const MCP_OPEN_REQUESTS: usize = 1024;

/// For the owner to sign in to a source's server.
pub const SIGN_IN_LIFE: Duration = Duration::from_mins(10);
pub const CONSOLE_LINK_LIFE: Duration = Duration::from_mins(2);
/// For a link that is asked to last longer.
pub const CONSOLE_LINK_MOST_MINUTES: u64 = 60;
pub const CONSOLE_SESSION_LIFE: Duration = Duration::from_hours(12);
/// The limit on each of sign-in links, sessions, unlock tickets and passkey challenges. The oldest
/// ends when one more is made.
pub const CONSOLE_SESSIONS: usize = 64;

pub const PASSPHRASE_LEAST_CHARS: usize = 8;
pub const PASSPHRASE_MOST_CHARS: usize = 1000;
/// After this many wrong passphrases in a row, one is checked in each [`GUESS_INTERVAL`].
pub const FREE_GUESSES: u32 = 3;
pub const GUESS_INTERVAL: Duration = Duration::from_secs(1);
pub const GUESSES_BEFORE_ALERT: u32 = 5;
pub const GUESSES_BETWEEN_ALERTS: u32 = 1000;
/// A body that holds a passphrase or a passkey's response.
pub const PROOF_BODY_BYTES: usize = 32 << 10;
pub const UNLOCK_LIFE: Duration = Duration::from_hours(1);
pub const CHALLENGE_LIFE: Duration = Duration::from_mins(5);
pub const PASSKEYS: usize = 32;
pub const PASSKEY_LABEL_CHARS: usize = 100;

pub const FILE_DEADLINE: Duration = Duration::from_secs(30);
/// Also for a diagnosis, which may wait for the owner to answer a permission prompt.
pub const APP_DEADLINE: Duration = Duration::from_secs(120);
/// For an edit, a move or an undo, which may read every note and save thousands.
pub const CHANGE_DEADLINE: Duration = Duration::from_secs(120);
/// For a server to start and list its tools.
pub const LISTING_DEADLINE: Duration = Duration::from_secs(45);
pub const PREVIEW_DEADLINE: Duration = Duration::from_secs(2);
/// A worker is killed if a call runs on this long after its cancellation.
pub const CANCEL_GRACE: Duration = Duration::from_secs(2);
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
pub const HEARTBEATS_MISSED: u32 = 3;
/// The same for a worker that is still opening its folders, which may wait for a permission prompt.
pub const HEARTBEATS_TO_START: u32 = 600;
pub const WORKER_IDLE_LIFE: Duration = Duration::from_mins(10);

/// In the gateway's running time, which no wrong clock can add to.
pub const AUDIT_RETENTION: Duration = DAY.saturating_mul(90);
/// The audit's size limit, unless the owner sets another.
pub const AUDIT_MIB: u32 = 4096;
/// The input in one audit row, as JSON.
pub const AUDIT_INPUT_BYTES: usize = 4 * KIB;
pub const AUDIT_DETAIL_BYTES: usize = 12 * KIB;
/// The items that a worker names for one read. Its audit row keeps as many of them as fit.
pub const SEEN_ITEMS: usize = 1000;
/// The different items in one list of what an agent has seen.
pub const SEEN_LIST_ITEMS: usize = 5000;
/// A card that could send data out shows the reads from this long before the agent asked.
pub const RECENTLY_READ: Duration = Duration::from_hours(1);
pub const AUDIT_STRING_CHARS: usize = 500;
pub const AUDIT_PAGE_ROWS: usize = 1000;
pub const AUDIT_BUCKETS: u32 = 1000;

/// One older log of this size is kept too.
pub const SERVICE_LOG_BYTES: usize = 8 * MIB;

/// A size as refusals name it: `8 MiB`, `64 KiB`, `12 bytes`.
pub fn format_size(bytes: usize) -> String {
    if bytes >= MIB && bytes.is_multiple_of(MIB) {
        format!("{} MiB", bytes / MIB)
    } else if bytes >= KIB && bytes.is_multiple_of(KIB) {
        format!("{} KiB", bytes / KIB)
    } else {
        format!("{bytes} bytes")
    }
}
