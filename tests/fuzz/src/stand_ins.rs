//! What the private parsers import from parts of their crates that are not compiled here.

pub const MAX_FILTER_CHARS: usize = 1000;

pub mod error {
    #[derive(Debug, thiserror::Error)]
    pub enum RemoteError {
        #[error("oversized")]
        Oversized,
        #[error(transparent)]
        Io(#[from] std::io::Error),
    }
}

pub mod folders {
    pub mod deadline {
        use std::path::Path;

        /// No path exists, so the disk is never asked.
        pub fn within_deadline(_: &Path, _: impl FnOnce(&Path) -> bool) -> Option<bool> {
            Some(false)
        }
    }
}

pub mod index {
    pub fn name_hash<'a>(_: impl Iterator<Item = &'a str>) -> u64 {
        0
    }
}

pub mod prelude {
    pub use plexus_kit::prelude::{Deserialize, Failure, JsonSchema, Reason, Serialize, invalid};

    pub struct Context<'a> {
        pub call: &'a Call,
    }

    pub struct Call {
        pub result_bytes: Option<usize>,
    }
}

pub mod transport {
    /// Low enough for an input to pass it.
    pub const LINE_BYTES: usize = 256;
}
