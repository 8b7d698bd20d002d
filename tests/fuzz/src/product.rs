//! The product's private parsers, compiled from their own files so that they can stay private.

#[path = "../../../gateway/src/json.rs"]
pub mod json;
#[path = "../../../sources/browser-control/src/page/keys.rs"]
pub mod keys;
#[path = "../../../gateway/cli/agent/mcp/lines.rs"]
pub mod lines;
#[path = "../../../gateway/cli/agent/mcp/message.rs"]
pub mod message;
#[path = "../../../sources/browser-control/src/launcher/native_host/frames.rs"]
pub mod native_frames;
#[path = "../../../gateway/cli/print/sanitize.rs"]
pub mod sanitize;
#[path = "../../../sources/files/src/search/snippet.rs"]
pub mod snippet;
