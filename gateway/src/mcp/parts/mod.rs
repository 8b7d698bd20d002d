//! Holds every result to the size that a model is given. A larger one is cut, and its rest is kept
//! for the tool `more`, so that no call runs again for its output.
//!
//! Reads that page by themselves, with the source kit, fit already.

mod cut;
mod kept;
mod more;
mod seen;
mod shorten;

pub use self::{
    cut::{Rest, cut},
    kept::KeptParts,
    more::{MORE, tool},
    seen::split_seen,
};
