//! The owner's approval of a whole site: where it is offered, and holding a call to it.

use plexus_kit::prelude::*;

use super::{frames::PageFrame, page::WebPage, policy::AccessPolicy};

/// The capabilities that such an approval covers.
pub const SITE_ACTIONS: [&str; 6] =
    ["page.navigate", "page.click", "page.hover", "page.type", "page.press", "page.fill"];

impl AccessPolicy {
    /// The `site` of a card for a call on this origin.
    pub fn site_offer(&self, origin: &str, context: &Context) -> Option<String> {
        let is_covered = SITE_ACTIONS.contains(&context.call.capability.as_str());
        (is_covered && self.is_trusted(origin)).then(|| origin.into())
    }

    /// False if the call runs on the approvals of sites, and this origin has none.
    pub fn is_within_sites(&self, origin: &str, context: &Context) -> bool {
        let sites = context.call.bounds.sites.as_ref();
        sites.is_none_or(|sites| sites.iter().any(|it| it == origin) && self.is_trusted(origin))
    }

    pub fn require_within_sites(&self, origin: &str, context: &Context) -> Result<(), Failure> {
        self.is_within_sites(origin, context).then_some(()).ok_or_else(site_not_allowed)
    }
}

impl WebPage<'_> {
    /// [`Self::frames`], in which a frame that the call's site approval leaves out is forbidden
    /// too. The frames around this one get none of its input.
    pub fn frames_for_input(&self) -> Result<Vec<PageFrame>, Failure> {
        let mut frames = self.frames()?;
        let mut around = Some(self.frame.id.clone());
        for frame in frames.iter_mut().rev() {
            if around.as_ref() == Some(&frame.id) {
                around.clone_from(&frame.parent_id);
            } else {
                let policy = &self.lease.browser.policy;
                frame.is_allowed &= policy.is_within_sites(&frame.origin(), self.context());
            }
        }
        Ok(frames)
    }

    /// Whether the call runs on the approval of a site, and has sent no input yet.
    pub fn could_ask_instead(&self) -> bool {
        self.context().call.bounds.sites.is_some() && !self.has_sent_input.get()
    }
}

/// The gateway answers this failure with a card, so nothing may have been done yet.
pub fn site_not_allowed() -> Failure {
    Failure::new(Reason::NeedsApproval, "The owner has not allowed this site.")
}
