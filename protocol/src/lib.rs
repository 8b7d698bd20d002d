//! What the gateway and its workers agree on: frames, source descriptions and sandbox policy.
//!
//! This crate depends on nothing of ours and decides nothing.

#![forbid(unsafe_code)]

pub mod call;
pub mod cancel;
pub mod capability;
pub mod codec;
pub mod exclusion;
pub mod failure;
pub mod file_copies;
pub mod folder_access;
pub mod folders;
pub mod frame;
pub mod history;
pub mod import;
pub mod install;
pub mod json_size;
pub mod launch;
pub mod limits;
pub mod loopback;
pub mod mask;
pub mod network;
pub mod origin;
pub mod passwords;
pub mod path;
pub mod plan;
pub mod preview;
pub mod read_receipt;
pub mod sandbox;
pub mod seatbelt;
pub mod seen;
pub mod server_url;
pub mod sign_in;
pub mod snap;
pub mod source;
pub mod text;
pub mod tools;
