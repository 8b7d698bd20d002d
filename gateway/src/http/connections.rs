//! Bounds what slow, idle and non-reading clients can hold: descriptors, and memory.
//!
//! When either runs short, the client that has kept us waiting longest loses its connection.
//! One that waits for the gateway never does. Each agent's own limits bound those.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use nix::sys::resource::{Resource, getrlimit};
use plexus_protocol::limits::{CONNECTIONS, TRANSFER_BYTES};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::timeout,
};

/// A client has this long to begin its request before a newcomer can take its place.
const GRACE: Duration = Duration::from_millis(250);

pub struct Connections {
    places: Arc<Semaphore>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    next_id: u64,
    open: HashMap<u64, State>,
    /// The sum over all transfers.
    bytes: usize,
}

struct State {
    /// `None` while a request is being answered.
    idle_since: Option<Instant>,
    /// A body that is still arriving or a reply that is not yet taken: its start and its size.
    transfer: Option<(Instant, usize)>,
    _until_dropped: oneshot::Sender<()>,
}

/// One connection's entry.
pub struct Connection {
    id: u64,
    all: Arc<Connections>,
    _place: OwnedSemaphorePermit,
}

impl Connections {
    /// Half of the descriptors stay free for the database and the workers.
    pub fn new() -> Arc<Self> {
        let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let places = usize::try_from(files / 2).map_or(CONNECTIONS, |half| half.min(CONNECTIONS));
        Arc::new(Self { places: Semaphore::new(places).into(), table: Mutex::default() })
    }

    /// Makes room for one more. The receiver resolves when that one must itself make room.
    pub async fn admit(self: &Arc<Self>) -> (Arc<Connection>, oneshot::Receiver<()>) {
        let place = loop {
            if self.are_full() {
                self.table().end_oldest(|state| {
                    let since = state.transfer.map(|(since, _)| since).or(state.idle_since);
                    since.filter(|since| since.elapsed() >= GRACE)
                });
            }
            if let Ok(Ok(place)) = timeout(GRACE, self.places.clone().acquire_owned()).await {
                break place;
            }
        };
        let (sender, ended) = oneshot::channel();
        let mut table = self.table();
        let id = table.next_id;
        table.next_id += 1;
        let idle_since = Some(Instant::now());
        table.open.insert(id, State { idle_since, transfer: None, _until_dropped: sender });
        (Arc::new(Connection { id, all: self.clone(), _place: place }), ended)
    }

    fn are_full(&self) -> bool {
        self.places.available_permits() == 0
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn end_oldest(&mut self, since: impl Fn(&State) -> Option<Instant>) {
        let oldest = self.open.iter().filter_map(|(&id, state)| Some((since(state)?, id))).min();
        if let Some((_, id)) = oldest {
            self.end(id);
        }
    }

    fn end(&mut self, id: u64) {
        self.end_transfer(id);
        self.open.remove(&id);
    }

    fn end_transfer(&mut self, id: u64) {
        let ended = self.open.get_mut(&id).and_then(|state| state.transfer.take());
        self.bytes -= ended.map_or(0, |(_, bytes)| bytes);
    }
}

impl Connection {
    pub fn is_among_too_many(&self) -> bool {
        self.all.are_full()
    }

    pub fn set_idle(&self, is_idle: bool) {
        if let Some(state) = self.all.table().open.get_mut(&self.id) {
            state.idle_since = is_idle.then(Instant::now);
        }
    }

    /// Notes that at least `bytes` are in memory until the client gets on with it.
    pub fn hold(&self, bytes: usize) {
        // No one reply, such as a long list of cards, may be too large to send at all.
        let bytes = bytes.min(TRANSFER_BYTES / 2);
        let table = &mut *self.all.table();
        let Some(state) = table.open.get_mut(&self.id) else { return };
        let (_, held) = state.transfer.get_or_insert_with(|| (Instant::now(), 0));
        table.bytes += bytes.saturating_sub(*held);
        *held = bytes.max(*held);
        while table.bytes > TRANSFER_BYTES {
            table.end_oldest(|state| state.transfer.map(|(since, _)| since));
        }
    }

    pub fn release(&self) {
        self.all.table().end_transfer(self.id);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.all.table().end(self.id);
    }
}
