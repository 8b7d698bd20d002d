//! One suite against real Chromium, run in each of the three modes.

mod actions;
mod agents;
mod approvals;
mod boundaries;
mod cdp;
mod effects;
mod extension;
mod faults;
mod fill;
mod frames;
mod lifecycle;
mod navigation;
#[cfg(target_os = "linux")]
mod open_web;
mod outline;
pub mod rig;
mod site_grants;
mod task;
