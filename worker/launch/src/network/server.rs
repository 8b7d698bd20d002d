//! Accepting connections for the proxy and the relay, with a thread for each and a limit on all.

use std::{
    io::{self, PipeReader, PipeWriter},
    net::{TcpListener, TcpStream},
    os::fd::AsFd,
    sync::Arc,
    thread,
    time::Duration,
};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// For each listener. More wait in its backlog. Each takes two threads and two descriptors.
const CONNECTIONS: usize = 100;
const RETRY_MS: u8 = 20;
/// How long a client may be silent until its request is read.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const TOKEN_BYTES: usize = 24;

/// Dropping it closes the listener. An open connection lasts until either side ends it.
pub struct Server {
    _stop: PipeWriter,
}

impl Server {
    pub fn start(
        listener: TcpListener,
        serve: impl Fn(&TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        listener.set_nonblocking(true)?;
        let serve = Arc::new(move |client: TcpStream| {
            // On macOS it inherits the listener's mode.
            client.set_nonblocking(false)?;
            client.set_nodelay(true)?;
            client.set_read_timeout(Some(REQUEST_TIMEOUT))?;
            serve(&client)
        });
        thread::Builder::new().spawn(move || {
            let mut is_busy = false;
            while wait(&stopped, Some(&listener).filter(|_| !is_busy)) {
                let serve = serve.clone();
                // Each connection holds one count, and this loop two.
                is_busy = Arc::strong_count(&serve) - 2 >= CONNECTIONS
                    || (listener.accept())
                        .and_then(|(client, _)| thread::Builder::new().spawn(move || serve(client)))
                        .is_err();
            }
        })?;
        Ok(Self { _stop: stop })
    }
}

/// Waits for a client, or without a listener for a moment. False once the server is dropped.
fn wait(stopped: &PipeReader, listener: Option<&TcpListener>) -> bool {
    let watched = [stopped.as_fd()].into_iter().chain(listener.map(AsFd::as_fd));
    let mut watched = Vec::from_iter(watched.map(|it| PollFd::new(it, PollFlags::POLLIN)));
    let _ = poll(&mut watched, PollTimeout::from(listener.is_none().then_some(RETRY_MS)));
    watched[0].any() == Some(false)
}

/// For a listener that other local processes can reach.
pub fn new_token() -> io::Result<String> {
    let mut bytes = [0; TOKEN_BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(hex::encode(bytes))
}
