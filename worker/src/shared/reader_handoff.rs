//! Runs each call on the thread that read it, so that a quick call wakes no second thread. If a
//! call is slow, a watchdog hands the reader to another thread. A worker and `plexus mcp` use this.
//!
//! With a thread for each call, 32 connections get a fifth fewer reads.

use std::{mem, time::Duration};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// A message waits behind a running call for one or two of these.
const TICK: Duration = Duration::from_millis(1);

pub struct ReaderHandoff<Reader, Exit> {
    state: Mutex<HandoffState<Reader, Exit>>,
    changed: Condvar,
}

struct HandoffState<Reader, Exit> {
    /// The reader, while its thread runs a call.
    idle_reader: Option<Reader>,
    calls_started: u64,
    /// Calls that lost the reader and are still running.
    slow_calls: usize,
    is_ticking: bool,
    exit: Option<Exit>,
}

impl<Reader, Exit> Default for ReaderHandoff<Reader, Exit> {
    fn default() -> Self {
        let (idle_reader, calls_started, slow_calls, is_ticking, exit) = Default::default();
        let state = HandoffState { idle_reader, calls_started, slow_calls, is_ticking, exit };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }
}

impl<Reader, Exit> ReaderHandoff<Reader, Exit> {
    /// Runs `call` on this thread, and returns the reader unless the watchdog took it. While a slow
    /// call runs, others go to `spawn`, or each of a burst of them would delay the next by a tick.
    pub fn run<F: FnOnce()>(
        &self,
        reader: Reader,
        call: F,
        spawn: impl FnOnce(F),
    ) -> Option<Reader> {
        let mut state = self.state.lock();
        if state.slow_calls > 0 {
            drop(state);
            spawn(call);
            return Some(reader);
        }
        state.idle_reader = Some(reader);
        state.calls_started += 1;
        if !mem::replace(&mut state.is_ticking, true) {
            self.changed.notify_one();
        }
        MutexGuard::unlocked(&mut state, call);
        state.slow_calls -= usize::from(state.idle_reader.is_none());
        state.idle_reader.take()
    }

    /// The watchdog. It gives `hand_off` a reader that stays idle for a whole tick, and returns
    /// after [`Self::end`]. Without calls it sleeps.
    pub fn watch(&self, hand_off: impl Fn(Reader)) -> Exit {
        let mut state = self.state.lock();
        loop {
            self.changed.wait_while(&mut state, |state| !state.is_ticking && state.exit.is_none());
            let calls_before = state.calls_started;
            self.changed.wait_while_for(&mut state, |state| state.exit.is_none(), TICK);
            if let Some(exit) = state.exit.take() {
                return exit;
            }
            state.is_ticking = state.calls_started != calls_before;
            if !state.is_ticking
                && let Some(reader) = state.idle_reader.take()
            {
                state.slow_calls += 1;
                MutexGuard::unlocked(&mut state, || hand_off(reader));
            }
        }
    }

    /// Makes [`Self::watch`] return. Only the first value counts.
    pub fn end(&self, exit: Exit) {
        self.state.lock().exit.get_or_insert(exit);
        self.changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread};

    use super::*;

    #[test]
    fn a_slow_call_loses_the_reader_and_others_go_elsewhere_until_it_ends() {
        let handoff = ReaderHandoff::default();
        let (pass, passed) = mpsc::channel();
        let goes_elsewhere = || {
            let mut went = false;
            handoff.run("reader", || {}, |_| went = true);
            went
        };
        thread::scope(|scope| {
            let watcher = scope.spawn(|| handoff.watch(|taken| pass.send(taken).unwrap()));
            let mut meanwhile = None;
            let slow = || meanwhile = Some((passed.recv().unwrap(), goes_elsewhere()));
            let kept = handoff.run("reader", slow, drop);
            let afterwards = goes_elsewhere();
            handoff.end("over");
            assert_eq!(watcher.join().unwrap(), "over");
            assert_eq!((kept, meanwhile, afterwards), (None, Some(("reader", true)), false));
        });
    }

    #[test]
    fn a_call_that_ends_in_time_keeps_the_reader() {
        let mut ran = false;
        assert_eq!(
            ReaderHandoff::<_, ()>::default().run("reader", || ran = true, drop),
            Some("reader")
        );
        assert!(ran);
    }
}
