//! The serve loop. A call runs on the thread that read it, and if it is slow another thread reads
//! on, so pings, cancellations and other calls are still heard.

use std::{
    collections::HashMap,
    io::{self, BufReader, Write},
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
};

use plexus_protocol::{
    call::Cancel,
    codec::{self, CodecError},
    frame::{FromWorker, Request, ToWorker},
    limits::CANCEL_GRACE,
};

use crate::{answer::Answerer, baton::Baton};

type Input = BufReader<UnixStream>;
type Outcome = Result<(), CodecError>;

/// Returns once the gateway has closed the socket, even if calls are still running.
pub fn serve(socket: UnixStream, answerer: Answerer) -> Outcome {
    let input = BufReader::new(socket.try_clone()?);
    let (output, cancels) = (Mutex::new(socket), Mutex::default());
    let server = Arc::new(Server { answerer, output, cancels, baton: Baton::default() });
    let read_on = |input| server.spawn(|server| server.read(input));
    read_on(input);
    let ending = server.baton.watch(read_on);
    let (tidying, tidied) = mpsc::channel::<()>();
    server.spawn(|server| {
        server.answerer.source.close();
        drop(tidying);
        Ok(())
    });
    let _ = tidied.recv_timeout(CANCEL_GRACE);
    ending
}

struct Server {
    answerer: Answerer,
    output: Mutex<UnixStream>,
    cancels: Mutex<HashMap<u64, Cancel>>,
    baton: Baton<Input, Outcome>,
}

impl Server {
    /// Returns at the end of the socket, or once another thread reads in its place.
    fn read(self: &Arc<Self>, mut input: Input) -> Outcome {
        while let Some(message) = codec::read_blocking(&mut input)? {
            match message {
                ToWorker::Request { id, request } => {
                    let cancel = lock(&self.cancels).entry(id).or_default().clone();
                    let server = self.clone();
                    let call = move || server.end_on(server.answer(id, &request, &cancel));
                    let elsewhere = |call| self.end_on(start_thread(call));
                    let Some(kept) = self.baton.run(input, call, elsewhere) else { return Ok(()) };
                    input = kept;
                }
                ToWorker::Cancel { id } => {
                    // An unknown id is a cancellation that crossed its reply.
                    if let Some(cancel) = lock(&self.cancels).get(&id) {
                        cancel.set();
                    }
                }
                ToWorker::Configure(live) => {
                    let live = live.parse().map_err(io::Error::other)?;
                    self.answerer.source.configure(live).map_err(io::Error::other)?;
                }
                ToWorker::Agents(agents) => self.answerer.source.keep_agents(agents),
                ToWorker::Ping => {
                    let pong = FromWorker::Pong(self.answerer.condition());
                    self.send(&codec::encode(&pong)?)?;
                }
            }
        }
        self.baton.end(Ok(()));
        Ok(())
    }

    fn answer(&self, id: u64, request: &Request, cancel: &Cancel) -> Outcome {
        let frame = self.answerer.reply(id, request, cancel)?;
        lock(&self.cancels).remove(&id);
        self.send(&frame)
    }

    /// It may block, since the gateway reads whatever it is waiting to write.
    fn send(&self, frame: &[u8]) -> Outcome {
        Ok(lock(&self.output).write_all(frame)?)
    }

    /// A failure or a panic of `work` ends the worker.
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) -> Outcome + Send + 'static) {
        let server = self.clone();
        self.end_on(start_thread(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&server)));
            server.end_on(outcome.unwrap_or_else(|_| Err(io::Error::other("a panic").into())));
        }));
    }

    fn end_on(&self, outcome: Outcome) {
        if outcome.is_err() {
            self.baton.end(outcome);
        }
    }
}

fn start_thread(work: impl FnOnce() + Send + 'static) -> Outcome {
    Ok(thread::Builder::new().spawn(work).map(drop)?)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::{fs, thread::JoinHandle, time::Duration};

    use plexus_protocol::{
        call::{Bounds, Call, Output, Source},
        codec::Json,
        failure::{Failure, Reason},
        frame::Answer,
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
                "flood" => {
                    Ok(Output { value: Json(vec![b' '; FRAME_BYTES]), audit: None, reading: None })
                }
                "block" => loop {
                    cancel.check()?;
                    thread::sleep(Duration::from_millis(1));
                },
                _ => Ok(Output { value: call.input.clone(), audit: None, reading: None }),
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
            last_reading: None,
        }
    }

    fn request(id: u64, capability: &str) -> ToWorker {
        ToWorker::Request { id, request: Request::Call(call(capability)) }
    }

    fn echoed(id: u64) -> FromWorker {
        let output = Output { value: Json(b"{}".into()), audit: None, reading: None };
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
