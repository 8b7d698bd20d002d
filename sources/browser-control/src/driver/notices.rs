//! Dialogs and blocked navigations, which are kept until the agent's next result reports them.

use plexus_kit::prelude::*;
use plexus_protocol::origin::OriginError;
use url::Url;

use super::{
    listing::TargetInfo,
    values::{text, truncated},
};

/// The limit for each kind, so that a page cannot fill our memory.
const MAX_NOTICES: usize = 20;

#[derive(Default, Serialize, JsonSchema)]
pub struct TabNotices {
    /// The dialogs that the page opened since your last call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dialogs: Vec<DialogNotice>,
    /// Navigations and popups that were stopped before any request was sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stopped: Vec<BlockedNavigation>,
    /// The tabs that the page opened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opened: Vec<TargetInfo>,
    /// The ids of those, until a report checks where they have gone.
    #[serde(skip)]
    pub popups: Vec<String>,
    /// How many dialogs are left out, if there were more than 20.
    #[serde(rename = "earlierDialogs", skip_serializing_if = "Option::is_none")]
    earlier_dialogs: Option<usize>,
    /// Anything else that happened to the tab.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DialogNotice {
    /// alert, confirm, prompt or beforeunload.
    r#type: String,
    /// Empty if it came from a frame that you may not touch.
    pub message: String,
    /// accepted or dismissed.
    handled: &'static str,
    #[serde(skip)]
    pub frame: String,
    #[serde(skip)]
    pub url: String,
}

#[derive(PartialEq, Serialize, JsonSchema)]
pub struct BlockedNavigation {
    /// navigation or popup.
    r#type: &'static str,
    pub host: String,
    pub reason: String,
}

impl DialogNotice {
    pub fn new(opening: &Value, is_accepted: bool) -> Self {
        Self {
            r#type: text(&opening["type"]).into(),
            message: truncated(text(&opening["message"])),
            handled: if is_accepted { "accepted" } else { "dismissed" },
            frame: text(&opening["frameId"]).into(),
            url: text(&opening["url"]).into(),
        }
    }

    pub fn is_question(&self) -> bool {
        matches!(self.r#type.as_str(), "confirm" | "prompt")
    }

    pub fn is_dismissed(&self) -> bool {
        self.handled == "dismissed"
    }
}

impl BlockedNavigation {
    pub fn new(r#type: &'static str, url: &str, why: OriginError) -> Self {
        let host = Url::parse(url).ok().and_then(|url| url.host_str().map(truncated));
        let reason = format!("The page {why}.");
        Self { r#type, host: host.unwrap_or_default(), reason }
    }
}

impl TabNotices {
    pub fn add_dialog(&mut self, dialog: DialogNotice) {
        if self.dialogs.len() == MAX_NOTICES {
            *self.earlier_dialogs.get_or_insert(0) += 1;
        }
        push_bounded(&mut self.dialogs, dialog);
    }

    pub fn add_stopped(&mut self, stopped: BlockedNavigation) {
        self.stopped.retain(|earlier| *earlier != stopped);
        push_bounded(&mut self.stopped, stopped);
    }
}

/// Drops the oldest item of a full list.
pub fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_NOTICES {
        list.remove(0);
    }
    list.push(item);
}
