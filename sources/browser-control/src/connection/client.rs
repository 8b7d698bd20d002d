//! One connection: a thread that sends commands in order, and one that dispatches replies and
//! events.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use plexus_protocol::{cancel::Monitor, network::ProxyFailure};

use super::message::{CdpError, CdpEvent, CdpMessage, CdpReply};
use crate::messages::{self, CdpCommand, LinkId, SEPARATOR, SendRequest};

/// The browser waits while this many events are unread.
const QUEUED_EVENTS: usize = 16_384;

/// Dropping it closes the link, once its commands have been sent.
pub struct CdpConnection {
    shared: Arc<ConnectionState>,
    commands: Sender<CdpCommand>,
    next_id: AtomicU32,
}

struct ConnectionState {
    launcher: Arc<dyn Launcher>,
    link: LinkId,
    /// `None` once the link is lost.
    waiting: Mutex<Option<HashMap<u32, Sender<CdpReply>>>>,
    events_queued: AtomicU64,
    /// Wakes [`CdpConnection::wait_for`].
    activity: Monitor<()>,
}

impl CdpConnection {
    pub fn start(launcher: Arc<dyn Launcher>, link: LinkId) -> (Self, Receiver<CdpEvent>) {
        let waiting = Mutex::new(Some(HashMap::new()));
        let (events_queued, activity) = Default::default();
        let shared = Arc::new(ConnectionState { launcher, link, waiting, events_queued, activity });
        let (commands, unsent) = mpsc::channel();
        let (queue, events) = mpsc::sync_channel(QUEUED_EVENTS);
        let (writer, reader) = (shared.clone(), shared.clone());
        thread::spawn(move || writer.write(unsent));
        thread::spawn(move || reader.read(&queue));
        (Self { shared, commands, next_id: 1.into() }, events)
    }

    /// Commands reach the browser in the order of these calls. `None` is the browser's session.
    pub fn send(&self, session: Option<&str>, method: &str, params: Value) -> PendingReply {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (waiter, reply) = mpsc::channel();
        if let Some(waiting) = &mut *self.shared.waiting.lock() {
            waiting.insert(id, waiter);
            let session_id = session.map(String::from);
            let _ =
                self.commands.send(CdpCommand { id, method: method.into(), params, session_id });
        }
        PendingReply { id, reply, shared: self.shared.clone() }
    }

    /// Calls `ready` now and after each reply, each [`Self::wake_waiters`] and the loss of the
    /// link. `None` at the deadline or on cancellation.
    pub fn wait_for<T>(
        &self,
        cancel: &Cancel,
        deadline: Option<Instant>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        self.shared.activity.wait_for(cancel, deadline, |()| ready()).ok()
    }

    /// The caller must hold no lock that a `ready` function takes.
    pub fn wake_waiters(&self) {
        self.shared.activity.update(|()| ());
    }

    /// Closes the link now, and with it a Chrome that we started.
    pub fn disconnect(&self) {
        self.shared.end();
    }

    pub fn proxy_failure(&self, host: &str) -> Option<ProxyFailure> {
        self.shared.perform(messages::PROXY_FAILURE, host).ok()?.parse().ok().flatten()
    }

    pub fn is_lost(&self) -> bool {
        self.shared.waiting.lock().is_none()
    }

    /// How many events have been queued, so that a reader can tell when it has caught up.
    pub fn events_queued(&self) -> u64 {
        self.shared.events_queued.load(Ordering::SeqCst)
    }
}

impl ConnectionState {
    fn write(&self, commands: Receiver<CdpCommand>) {
        for command in commands {
            let id = command.id;
            match self.perform(messages::SEND, SendRequest { link: self.link, command }) {
                Ok(_) => {}
                Err(Failure { reason: Reason::Unavailable | Reason::Io, .. }) => break,
                Err(Failure { message, .. }) => {
                    self.deliver_reply(id, Err(CdpError::Refused(message)));
                }
            }
        }
        self.end();
    }

    fn read(&self, events: &SyncSender<CdpEvent>) {
        while let Ok(Json(mut batch)) = self.perform(messages::RECEIVE, self.link) {
            for message in batch.split_mut(|byte| *byte == SEPARATOR).filter_map(CdpMessage::parse)
            {
                match message {
                    CdpMessage::Reply(id, reply) => self.deliver_reply(id, reply),
                    CdpMessage::Event(event) => {
                        self.events_queued.fetch_add(1, Ordering::SeqCst);
                        let _ = events.send(event);
                    }
                }
            }
        }
        self.end();
    }

    fn perform(&self, operation: &str, data: impl Serialize) -> Result<Json, Failure> {
        self.launcher.perform(operation, &Json::from(&json!(data)), &Cancel::default())
    }

    fn take_waiter(&self, id: u32) -> Option<Sender<CdpReply>> {
        self.waiting.lock().as_mut()?.remove(&id)
    }

    fn deliver_reply(&self, id: u32, reply: CdpReply) {
        if let Some(waiter) = self.take_waiter(id) {
            let _ = waiter.send(reply);
            self.activity.update(|()| ());
        }
    }

    /// Dropping the senders makes each pending command fail with `Lost`.
    fn end(&self) {
        let was_open = self.waiting.lock().take().is_some();
        if was_open {
            self.activity.update(|()| ());
            let _ = self.perform(messages::DISCONNECT, self.link);
        }
    }
}

/// The reply to a command that was sent. Dropping it discards the reply.
pub struct PendingReply {
    id: u32,
    reply: Receiver<CdpReply>,
    shared: Arc<ConnectionState>,
}

impl PendingReply {
    /// `None` if it has not come by then. It can be waited for again.
    pub fn wait(&self, timeout: Duration) -> Option<Result<Value, CdpError>> {
        match self.reply.recv_timeout(timeout) {
            Ok(reply) => Some(reply),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(CdpError::Lost)),
        }
    }
}

impl Drop for PendingReply {
    fn drop(&mut self) {
        self.shared.take_waiter(self.id);
    }
}
