//! One suite against real Chromium, run in each of the three modes.

mod actions;
mod boundaries;
mod cdp;
mod extension;
mod faults;
mod frames;
mod lifecycle;
mod navigation;
pub mod rig;
