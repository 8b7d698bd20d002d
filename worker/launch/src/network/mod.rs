//! The connections that a launcher makes for a confined process.

mod allow;
pub mod connect;
mod exchange;
mod http;
mod mask;
pub mod mock;
pub mod proxy;
pub mod refusals;
pub mod relay;
mod server;
mod target;
#[cfg(test)]
mod tests;
mod tls;
