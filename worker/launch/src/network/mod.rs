//! The connections that a launcher makes for a confined process.

pub mod connect;
