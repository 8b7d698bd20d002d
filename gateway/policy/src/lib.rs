//! Every decision of the gateway: who may call what, what waits for the owner, and what is audited.
//!
//! The crate is `no_std`, so it has no files, sockets, clock or threads to import. Time and random
//! bytes are passed in. Start at [`operations`], the table of all that can be asked.
//!
//! Each module imports only those that are declared above it.

#![no_std]
#![forbid(unsafe_code)]

#[macro_use]
extern crate alloc;
#[cfg(test)]
extern crate std;

mod prelude;

mod credential;
mod digest;
mod host;
mod lock;
mod passkey;
mod text;

mod catalog;
mod expiring;

mod records;

mod audit {
    pub mod access_change;
    pub mod detail;
    pub mod redact;
    mod seen;

    pub mod event;
}

mod ledger;
mod privacy;

mod decisions {
    pub mod authorization;
    pub mod checks;
    pub mod clock_rollback;
    pub mod exclusions;
    pub mod identity;

    /// The transitions of a call's record.
    pub mod calls {
        pub mod update;

        pub mod delivery;
        pub mod parts;
        pub mod previews;

        pub mod running;
        pub mod waiting;

        pub mod ending;
    }

    pub mod sites;

    pub mod admit;
    pub mod pause;
    pub mod tokens;
    pub mod views;

    pub mod cards;
    pub mod grant_requests;
    pub mod revoke;

    pub mod agents;
    pub mod approvals;

    pub mod sources;
}

pub mod operations;

#[cfg(test)]
mod tests;

pub use self::{
    audit::{access_change::AccessChange, detail::*, event::*, redact::*},
    catalog::{pins::*, *},
    credential::*,
    decisions::{
        admit::{Admission, Preflight},
        agents::Connected,
        calls::{
            delivery::{is_still_current, stored_answer, unknown_run},
            parts::{AccessTerms, unknown_part},
            previews::{
                CallKey, CardSelection, PreparedCard, PreviewRequest, PreviewResult, PreviewUse,
                screen_preview,
            },
            running::{ReadyCall, STOPPED_BY_PAUSE, Ticket, granted_record, interrupted},
        },
        cards::{CardDetail, DecidedCard, WaitFor},
        checks::{CallMetadata, Invocation, NOT_OFFERED, PAUSED, Validation, checked_purpose},
        clock_rollback::LEAST_CLOCK_ROLLBACK,
        grant_requests::{GrantPreflight, GrantRequest, GrantStep},
        identity::Caller,
        views::{OfferedCapabilities, OpenRequest},
    },
    digest::*,
    expiring::*,
    host::*,
    ledger::{
        Change, Ledger,
        roster::*,
        rows::*,
        transaction::{Audience, Effects, Waiters},
    },
    lock::*,
    passkey::*,
    privacy::{Privacy, inside, join},
    records::{call::*, constraint::Constraint, exclusion::*, *},
    text::*,
};
use self::{decisions::checks::bounds, ledger::transaction::Transaction};
