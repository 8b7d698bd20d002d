//! What a call may do on the side. An action tells or does no more than the agent's standing
//! grants would let it by calls of their own.

use super::{frames::PageFrame, page::WebPage};
use crate::plan::StoredPassword;

impl WebPage<'_> {
    /// Whether this call is one of `capability`, or the agent could make one on the frame unasked.
    pub fn is_granted(&self, capability: &str, frame: &PageFrame) -> bool {
        let (call, policy) = (self.context().call, &self.lease.browser.policy);
        let grants = call.bounds.standing_origins.get(capability).into_iter().flatten();
        let mut covering =
            grants.filter(|limits| policy.check_url(&frame.origin(), limits).is_ok());
        frame.is_allowed && (call.capability == capability || covering.next().is_some())
    }

    pub fn may_outline(&self, frame: &PageFrame) -> bool {
        self.is_granted("page.snapshot", frame)
    }

    /// Whether a failure may quote the frame's elements.
    pub fn may_list(&self, frame: &PageFrame) -> bool {
        self.may_outline(frame) || self.is_granted("page.elements", frame)
    }

    pub fn has_passwords(&self) -> bool {
        !self.lease.browser.policy.passwords.is_empty()
    }

    /// Those that the owner has tied to the frame's origin.
    pub fn passwords_for(&self, frame: &PageFrame) -> Vec<&StoredPassword> {
        let (all, origin) = (&self.lease.browser.policy.passwords, frame.origin());
        all.iter().filter(|password| password.origin == origin).collect()
    }
}
