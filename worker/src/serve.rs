//! The serve loop. Calls run on blocking threads, so this thread is always free to answer a ping.

use std::{
    collections::HashMap,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::Arc,
};

use interprocess::os::unix::uds_local_socket::tokio::Stream;
use plexus_protocol::{
    call::Cancel,
    codec::{self, CodecError},
    frame::{FromWorker, ToWorker},
    limits::CANCEL_GRACE,
};
use tokio::{
    io::{AsyncWriteExt, BufReader},
    runtime,
    sync::mpsc::{self, UnboundedReceiver, UnboundedSender},
    task::JoinSet,
    time::timeout,
};

use crate::answer::Answerer;

/// Returns once the gateway has closed the socket, even if calls are still running.
pub fn serve(socket: UnixStream, answerer: Answerer) -> Result<(), CodecError> {
    socket.set_nonblocking(true)?;
    let runtime = runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
    let answerer = Arc::new(answerer);
    let ending = runtime.block_on(async {
        let stream = Stream::try_from(OwnedFd::from(socket))?;
        // Unbounded, so that reading never waits for writing. The gateway bounds the open calls.
        let (received, inbox) = mpsc::unbounded_channel();
        let (outbox, unsent) = mpsc::unbounded_channel();
        tokio::select! {
            ending = read(&stream, &received) => ending,
            ending = dispatch(inbox, &outbox, answerer.clone()) => ending,
            ending = write(&stream, unsent) => ending,
        }
    });
    let tidying = runtime.spawn_blocking(move || answerer.source.close());
    let _ = runtime.block_on(async { timeout(CANCEL_GRACE, tidying).await });
    runtime.shutdown_background();
    ending
}

async fn read(stream: &Stream, received: &UnboundedSender<ToWorker>) -> Result<(), CodecError> {
    let mut reader = BufReader::new(stream);
    while let Some(message) = codec::read(&mut reader).await? {
        if received.send(message).is_err() {
            break;
        }
    }
    Ok(())
}

async fn dispatch(
    mut inbox: UnboundedReceiver<ToWorker>,
    outbox: &UnboundedSender<Vec<u8>>,
    answerer: Arc<Answerer>,
) -> Result<(), CodecError> {
    let mut cancels: HashMap<u64, Cancel> = HashMap::new();
    let mut running = JoinSet::new();
    loop {
        let frame = tokio::select! {
            message = inbox.recv() => match message {
                Some(ToWorker::Request { id, request }) => {
                    let cancel = cancels.entry(id).or_default().clone();
                    let answerer = Arc::clone(&answerer);
                    running.spawn_blocking(move || (id, answerer.reply(id, &request, &cancel)));
                    continue;
                }
                Some(ToWorker::Cancel { id }) => {
                    // An unknown id is a cancellation that crossed its reply.
                    if let Some(cancel) = cancels.get(&id) {
                        cancel.set();
                    }
                    continue;
                }
                Some(ToWorker::Configure(live)) => {
                    let live = live.parse().map_err(io::Error::other)?;
                    answerer.source.configure(live).map_err(io::Error::other)?;
                    continue;
                }
                Some(ToWorker::Ping) => codec::encode(&FromWorker::Pong(answerer.source.condition()))?,
                None => return Ok(()),
            },
            Some(finished) = running.join_next() => {
                let (id, frame) = finished.map_err(io::Error::other)?;
                cancels.remove(&id);
                frame?
            }
        };
        if outbox.send(frame).is_err() {
            return Ok(());
        }
    }
}

async fn write(
    mut stream: &Stream,
    mut unsent: UnboundedReceiver<Vec<u8>>,
) -> Result<(), CodecError> {
    while let Some(frame) = unsent.recv().await {
        stream.write_all(&frame).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        io::Write,
        thread::{self, JoinHandle},
        time::Duration,
    };

    use plexus_protocol::{
        call::{Bounds, Call, Output, Source},
        codec::Json,
        failure::{Failure, Reason},
        frame::{Answer, Request},
        limits::FRAME_BYTES,
        preview::Previewed,
        sandbox::SandboxPolicy,
    };
    use tempfile::TempDir;

    use super::*;
    use crate::anchor::Anchors;

    /// Behaves as the capability's name says.
    struct Unruly;

    impl Source for Unruly {
        fn call(&self, call: &Call, cancel: &Cancel) -> Result<Output, Failure> {
            match call.capability.as_str() {
                "panic" => panic!("as asked"),
                "flood" => Ok(Output { value: Json(vec![b' '; FRAME_BYTES]), audit: None }),
                "block" => loop {
                    cancel.check()?;
                    thread::sleep(Duration::from_millis(1));
                },
                _ => Ok(Output { value: call.input.clone(), audit: None }),
            }
        }

        fn preview(&self, _: &Call, _: &Cancel) -> Result<Previewed, Failure> {
            Ok(Previewed::default())
        }
    }

    struct Served {
        socket: UnixStream,
        server: JoinHandle<Result<(), CodecError>>,
        folder: TempDir,
    }

    impl Served {
        fn start() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let policy =
                SandboxPolicy { read: vec![folder.path().join("root")], ..Default::default() };
            let answerer = Answerer::new(Box::new(Unruly), Anchors::hold(&policy, folder.path()));
            let (socket, theirs) = UnixStream::pair().unwrap();
            socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            Self { socket, server: thread::spawn(|| serve(theirs, answerer)), folder }
        }

        fn send(&mut self, message: &ToWorker) {
            self.socket.write_all(&codec::encode(message).unwrap()).unwrap();
        }

        fn exchange(&mut self, message: &ToWorker) -> FromWorker {
            self.send(message);
            codec::read_blocking(&mut self.socket).unwrap().unwrap()
        }
    }

    fn call(capability: &str) -> Call {
        Call {
            capability: capability.into(),
            agent: "agent".into(),
            input: Json(b"{}".into()),
            bounds: Bounds::default(),
            fingerprint: None,
        }
    }

    fn request(id: u64, capability: &str) -> ToWorker {
        ToWorker::Request { id, request: Request::Call(call(capability)) }
    }

    fn echoed(id: u64) -> FromWorker {
        let output = Output { value: Json(b"{}".into()), audit: None };
        FromWorker::Reply { id, answer: Answer::Output(output) }
    }

    fn failure(message: FromWorker) -> (u64, Reason) {
        match message {
            FromWorker::Reply { id, answer: Answer::Failed(failure) } => (id, failure.reason),
            other => panic!("not a failure: {other:?}"),
        }
    }

    #[test]
    fn blocked_calls_hold_up_neither_pings_nor_other_calls_and_are_cancelled_singly() {
        let mut served = Served::start();
        served.send(&request(1, "block"));
        served.send(&request(2, "block"));
        assert_eq!(served.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
        assert_eq!(served.exchange(&request(3, "echo")), echoed(3));
        served.send(&ToWorker::Cancel { id: 3 });
        for id in [2, 1] {
            assert_eq!(failure(served.exchange(&ToWorker::Cancel { id })), (id, Reason::Cancelled));
        }
    }

    #[test]
    fn a_panic_or_an_oversized_reply_costs_only_its_call() {
        let mut served = Served::start();
        assert_eq!(failure(served.exchange(&request(1, "panic"))), (1, Reason::Internal));
        assert_eq!(failure(served.exchange(&request(2, "flood"))), (2, Reason::TooLarge));
        assert_eq!(served.exchange(&request(3, "echo")), echoed(3));
    }

    #[test]
    fn nothing_is_begun_once_a_path_of_the_sandbox_has_changed() {
        let mut served = Served::start();
        fs::create_dir(served.folder.path().join("root")).unwrap();
        for request in [Request::Call(call("panic")), Request::Preview(call("echo"))] {
            let reply = served.exchange(&ToWorker::Request { id: 1, request });
            assert_eq!(reply, FromWorker::Reply { id: 1, answer: Answer::Stale });
        }
    }

    #[test]
    fn the_end_of_the_socket_does_not_wait_for_running_calls() {
        let mut served = Served::start();
        served.send(&request(1, "block"));
        assert_eq!(served.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
        drop(served.socket);
        served.server.join().unwrap().unwrap();
    }

    #[test]
    fn a_malformed_frame_ends_the_loop() {
        let mut served = Served::start();
        served.socket.write_all(&[1, 0, 0, 0, 200]).unwrap();
        assert!(matches!(served.server.join().unwrap(), Err(CodecError::Malformed(_))));
    }
}
