//! Which call last changed each target, for sources that cannot look at the target itself.

use std::{collections::HashMap, sync::Mutex};

use plexus_protocol::{
    call::{Call, Output},
    failure::{Failure, Reason},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::locks::lock;

/// Past this many targets all are forgotten. That is far more than have a stored answer.
const TARGETS: usize = 65_536;

type Hash = [u8; 32];

#[derive(Default)]
pub struct LastChanges(Mutex<HashMap<Hash, Hash>>);

impl LastChanges {
    /// A call that plainly failed changed nothing.
    pub fn note(&self, target: &str, call: &Call, result: &Result<Output, Failure>) {
        if result.as_ref().is_err_and(|failure| failure.reason != Reason::OutcomeUnknown) {
            return;
        }
        let mut last = lock(&self.0);
        if last.len() >= TARGETS {
            last.clear();
        }
        last.insert(Sha256::digest(target).into(), hash(call));
    }

    /// Whether the target's last change was a call like this one. `None` if none is known.
    pub fn was(&self, target: &str, call: &Call) -> Option<bool> {
        let target: Hash = Sha256::digest(target).into();
        lock(&self.0).get(&target).map(|last| *last == hash(call))
    }
}

/// Key order does not count, as it does not when the gateway matches a repeated call.
fn hash(call: &Call) -> Hash {
    let mut named = json!([call.capability, call.input.parse::<Value>().ok()]);
    named.sort_all_objects();
    Sha256::digest(named.to_string()).into()
}
