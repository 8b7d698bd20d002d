//! The connections that a launcher makes for a confined process.

mod allow;
pub mod connect;
mod exchange;
mod http;
pub mod mock;
pub mod proxy;
pub mod refusals;
pub mod relay;
mod server;
#[cfg(test)]
mod tests;
mod tls;
