//! Tracks the browser's tabs and sessions, and enforces the allowlist on their navigation.

mod browser;
mod browser_control;
mod dialogs;
mod errors;
mod events;
mod frames;
mod functions;
mod handlers;
mod kept_outlines;
mod lease;
pub mod listing;
pub mod navigate;
mod notices;
mod page;
mod policy;
mod references;
mod report;
mod request_filter;
mod rights;
mod seen;
mod sessions;
mod settle;
mod site;
mod state;
mod tabs;
mod values;

pub use self::{
    browser_control::BrowserControl,
    dialogs::AcceptedQuestions,
    frames::{JsWorld, PageFrame},
    handlers::{
        BrowserCapability, PageAddress, page_action, page_read, preview_page, refused_at_once,
    },
    kept_outlines::{KeptOutline, OutlineUse},
    page::WebPage,
    references::{is_reference, prefix_in},
    report::PageReport,
    site::{SITE_ACTIONS, site_not_allowed},
};
