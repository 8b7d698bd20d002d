//! One fuzzer for all our parsers. `FUZZ_TARGET` chooses a file of `checks/`.
//!
//! Private parsers are compiled here from their own files, so that they can stay private. They lie
//! at the root, where both their `super::` and their `crate::` paths find each other.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only the parsers are used")]

#[warn(dead_code, unused_imports)]
mod checks;
mod stand_ins;

#[path = "../../../sources/browser/src/sanitize.rs"]
mod address;
#[path = "../../../sources/mcp/src/arguments.rs"]
mod arguments;
#[path = "../../../gateway/src/audit/search.rs"]
mod audit_search;
#[path = "../../../sources/mcp/src/remote/oauth/challenge.rs"]
mod challenge;
#[path = "../../../sources/coding/src/launcher/codex_log.rs"]
mod codex_log;
#[path = "../../../sources/obsidian/src/fs/find/conditions.rs"]
mod conditions;
#[path = "../../../sources/mcp/src/launcher/import/config.rs"]
mod config;
#[path = "../../../gateway/src/conversion/mod.rs"]
mod conversion;
#[path = "../../../sources/kit/src/exclude/domains.rs"]
mod domains;
#[path = "../../../sources/mcp/src/launcher/import/entry.rs"]
mod entry;
#[path = "../../../sources/mcp/src/remote/events.rs"]
mod events;
#[path = "../../../sources/obsidian/src/fs/find/snippet.rs"]
mod find_snippet;
#[path = "../../../sources/fulltext/src/forms.rs"]
mod forms;
#[path = "../../../sources/coding/src/launcher/history/git_index.rs"]
mod git_index;
#[path = "../../../worker/launch/src/network/http.rs"]
mod http;
#[path = "../../../sources/mcp/src/launcher/import/keys.rs"]
mod import_keys;
#[path = "../../../gateway/src/json.rs"]
mod json;
#[path = "../../../sources/browser-control/src/page/keys.rs"]
mod keys;
#[path = "../../../sources/fulltext/src/languages.rs"]
mod languages;
#[path = "../../../sources/fulltext/src/letters.rs"]
mod letters;
#[path = "../../../gateway/cli/agent/mcp/lines.rs"]
mod lines;
#[path = "../../../worker/launch/src/network/mask.rs"]
mod mask;
#[path = "../../../gateway/cli/agent/mcp/message.rs"]
mod message;
#[path = "../../../sources/mcp/src/messages.rs"]
mod messages;
#[path = "../../../sources/browser-control/src/launcher/native_host/frames.rs"]
mod native_frames;
#[path = "../../../sources/mcp/src/package/mod.rs"]
mod package;
#[path = "../../../sources/kit/src/paging.rs"]
mod paging;
#[path = "../../../sources/obsidian/src/fs/find/property.rs"]
mod property;
#[path = "../../../sources/fulltext/src/query.rs"]
mod query;
#[path = "../../../sources/files/src/history/record.rs"]
mod record;
#[path = "../../../sources/coding/src/launcher/redact.rs"]
mod redact;
#[path = "../../../sources/browser-control/src/driver/references.rs"]
mod references;
#[path = "../../../gateway/cli/print/sanitize.rs"]
mod sanitize;
#[path = "../../../gateway/src/mcp/parts/shorten.rs"]
mod shorten;
#[path = "../../../sources/obsidian/src/fs/find/since.rs"]
mod since;
#[path = "../../../sources/files/src/search/snippet.rs"]
mod snippet;
#[path = "../../../gateway/src/supervision/spellings.rs"]
mod spellings;
#[path = "../../../worker/launch/src/network/target.rs"]
mod target;
#[path = "../../../gateway/cli/owner/time.rs"]
mod time;
#[path = "../../../gateway/src/catalog/typed_path.rs"]
mod typed_path;
#[path = "../../../sources/mcp/src/launcher/import/variables.rs"]
mod variables;
#[path = "../../../sources/fulltext/src/words.rs"]
mod words;
#[path = "../../../sources/mcp/src/launcher/import/wrappers.rs"]
mod wrappers;

// Of tantivy, which takes minutes to build, the parsers need only its tokenizer's traits.
extern crate self as tantivy;
use stand_ins::*;
use tantivy_tokenizer_api as tokenizer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| checks::CHOSEN(bytes));
