//! A server at a URL, over Streamable HTTP. The worker has no network: its launcher connects and
//! relays bytes, and TLS, HTTP and OAuth are parsed in the worker. A failure leaves the worker
//! running, and shows in its health until the server answers again.

pub mod client;
mod endpoint;
mod error;
mod events;
mod http;
pub mod launcher;
mod messages;
mod oauth;
pub mod plan;
mod socket;
mod transport;
