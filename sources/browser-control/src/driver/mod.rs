//! Tracks the browser's tabs and sessions, and enforces the allowlist on their navigation.

mod browser;
mod browser_control;
mod errors;
mod events;
mod frames;
mod handlers;
mod lease;
pub mod listing;
pub mod navigate;
mod notices;
mod page;
mod policy;
mod report;
mod request_filter;
mod seen;
mod sessions;
mod site;
mod state;
mod tabs;
mod values;

pub use self::{
    browser_control::BrowserControl,
    frames::{JsWorld, PageFrame},
    handlers::{BrowserCapability, page_action, page_read},
    page::WebPage,
    report::PageReport,
    site::SITE_ACTIONS,
};
