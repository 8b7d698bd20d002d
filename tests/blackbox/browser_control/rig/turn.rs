//! Browsers are heavy, so few tests have one at a time.

use std::{
    sync::{Condvar, Mutex},
    thread::{self, ThreadId},
};

const AT_ONCE: usize = 2;

static HOLDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
static FREED: Condvar = Condvar::new();

pub struct Turn(ThreadId);

impl Turn {
    /// A test that has a turn gets another at once, or two such tests would wait for each other.
    pub fn take() -> Self {
        let own = thread::current().id();
        let is_full = |holders: &mut Vec<_>| holders.len() >= AT_ONCE && !holders.contains(&own);
        FREED.wait_while(HOLDERS.lock().unwrap(), is_full).unwrap().push(own);
        Self(own)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut holders = HOLDERS.lock().unwrap();
        let index = holders.iter().position(|holder| *holder == self.0).unwrap();
        holders.swap_remove(index);
        FREED.notify_all();
    }
}
