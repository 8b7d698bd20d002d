//! The commands that run a gateway in this process.

pub mod demo;
mod lifetime;
mod log;
mod sample;
pub mod serve;
mod tour;
