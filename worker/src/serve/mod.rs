//! The serve loop. A call runs on the thread that read it, and if it is slow another thread takes
//! over the reading, so that pings, cancellations and other calls still get through.

pub mod handler;
pub mod launcher_client;
pub mod sandbox_probe;

use std::{
    collections::HashMap,
    io::{self, BufReader, Write},
    os::unix::net::UnixStream,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use plexus_protocol::{
    cancel::Cancel,
    codec::{self, CodecError},
    frame::{FromWorker, ToWorker, WorkerRequest},
};

use self::handler::RequestHandler;
use crate::shared::reader_handoff::ReaderHandoff;

type SocketReader = BufReader<UnixStream>;
type ServeResult = Result<(), CodecError>;

/// Returns once the gateway has closed the socket, even if calls are still running. The source
/// then has `closing_time` to close.
pub fn serve(socket: UnixStream, handler: RequestHandler, closing_time: Duration) -> ServeResult {
    let input = BufReader::new(socket.try_clone()?);
    let (output, cancels) = (Mutex::new(socket), Mutex::default());
    let server =
        Arc::new(WorkerServer { handler, output, cancels, handoff: ReaderHandoff::default() });
    let spawn_reader = |input| server.spawn(|server| server.read(input));
    spawn_reader(input);
    let result = server.handoff.watch(spawn_reader);
    let (closing, closed) = mpsc::channel::<()>();
    server.spawn(|server| {
        server.handler.source.close();
        drop(closing);
        Ok(())
    });
    let _ = closed.recv_timeout(closing_time);
    result
}

struct WorkerServer {
    handler: RequestHandler,
    output: Mutex<UnixStream>,
    cancels: Mutex<HashMap<u64, Cancel>>,
    handoff: ReaderHandoff<SocketReader, ServeResult>,
}

impl WorkerServer {
    /// Returns at the end of the socket, or once another thread reads in its place.
    fn read(self: &Arc<Self>, mut input: SocketReader) -> ServeResult {
        while let Some(message) = codec::read_blocking(&mut input)? {
            match message {
                ToWorker::Request { id, request } => {
                    let cancel = self.cancels.lock().entry(id).or_default().clone();
                    let server = self.clone();
                    let call = move || server.exit_on_error(server.answer(id, &request, &cancel));
                    let elsewhere = |call| self.exit_on_error(start_thread(call));
                    let Some(kept) = self.handoff.run(input, call, elsewhere) else {
                        return Ok(());
                    };
                    input = kept;
                }
                ToWorker::Cancel { id } => {
                    // An unknown id is a cancellation that raced with its reply.
                    let cancel = self.cancels.lock().get(&id).cloned();
                    cancel.inspect(Cancel::set);
                }
                ToWorker::Configure(live) => {
                    let live = live.parse().map_err(io::Error::other)?;
                    self.handler.source.configure(live).map_err(io::Error::other)?;
                }
                ToWorker::Agents(agents) => self.handler.source.set_agents(agents),
                ToWorker::Ping => {
                    let pong = FromWorker::Pong(self.handler.condition());
                    self.send(&codec::encode(&pong)?)?;
                }
            }
        }
        self.handoff.end(Ok(()));
        Ok(())
    }

    fn answer(&self, id: u64, request: &WorkerRequest, cancel: &Cancel) -> ServeResult {
        let frame = self.handler.reply(id, request, cancel)?;
        self.cancels.lock().remove(&id);
        self.send(&frame)
    }

    /// Blocking here cannot deadlock, because the gateway keeps reading while it waits to write.
    fn send(&self, frame: &[u8]) -> ServeResult {
        Ok(self.output.lock().write_all(frame)?)
    }

    /// A failure or a panic of `work` ends the worker.
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) -> ServeResult + Send + 'static) {
        let server = self.clone();
        self.exit_on_error(start_thread(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&server)));
            server
                .exit_on_error(outcome.unwrap_or_else(|_| Err(io::Error::other("a panic").into())));
        }));
    }

    fn exit_on_error(&self, outcome: ServeResult) {
        if outcome.is_err() {
            self.handoff.end(outcome);
        }
    }
}

fn start_thread(work: impl FnOnce() + Send + 'static) -> ServeResult {
    Ok(thread::Builder::new().spawn(work).map(drop)?)
}

#[cfg(test)]
mod tests {
    use std::{fs, thread::JoinHandle};

    use plexus_protocol::{
        call::{Call, CallOutput, RunningSource},
        codec::Json,
        failure::{Failure, Reason},
        frame::WorkerResponse,
        limits::FRAME_BYTES,
        preview::PreviewOutcome,
        sandbox::SandboxPolicy,
    };
    use tempfile::TempDir;

    use super::*;
    use crate::confine::pinned_paths::PinnedPaths;

    /// Behaves as the capability's name says.
    struct ScriptedSource;

    impl RunningSource for ScriptedSource {
        fn call(&self, call: &Call, cancel: &Cancel) -> Result<CallOutput, Failure> {
            match call.capability.as_str() {
                "panic" => panic!("as asked"),
                "flood" => Ok(CallOutput {
                    seen: Default::default(),
                    value: Json(vec![b' '; FRAME_BYTES]),
                    audit: None,
                    receipt: None,
                }),
                "block" => Err(cancel.sleep(Duration::MAX).unwrap_err()),
                _ => Ok(CallOutput {
                    value: call.input.clone(),
                    audit: None,
                    receipt: None,
                    seen: Default::default(),
                }),
            }
        }

        fn preview(&self, _: &Call, _: &Cancel) -> Result<PreviewOutcome, Failure> {
            Ok(PreviewOutcome::default())
        }
    }

    struct TestWorker {
        socket: UnixStream,
        server: JoinHandle<Result<(), CodecError>>,
        folder: TempDir,
    }

    impl TestWorker {
        fn start() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let policy =
                SandboxPolicy { read: vec![folder.path().join("root")], ..Default::default() };
            let handler = RequestHandler {
                source: Box::new(ScriptedSource),
                paths: PinnedPaths::pin(&policy, folder.path()),
            };
            let (socket, theirs) = UnixStream::pair().unwrap();
            socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
            Self {
                socket,
                server: thread::spawn(|| {
                    serve(theirs, handler, plexus_protocol::limits::CANCEL_GRACE)
                }),
                folder,
            }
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
        Call::new(capability, "agent", Json(b"{}".into()))
    }

    fn request(id: u64, capability: &str) -> ToWorker {
        ToWorker::Request { id, request: WorkerRequest::Call(call(capability)) }
    }

    fn echoed(id: u64) -> FromWorker {
        let output = CallOutput {
            value: Json(b"{}".into()),
            audit: None,
            receipt: None,
            seen: Default::default(),
        };
        FromWorker::Reply { id, answer: WorkerResponse::Output(output) }
    }

    fn failure(message: FromWorker) -> (u64, Reason) {
        match message {
            FromWorker::Reply { id, answer: WorkerResponse::Failed(failure) } => {
                (id, failure.reason)
            }
            other => panic!("not a failure: {other:?}"),
        }
    }

    #[test]
    fn blocked_calls_hold_up_neither_pings_nor_other_calls_and_are_cancelled_singly() {
        let mut worker = TestWorker::start();
        worker.send(&request(1, "block"));
        worker.send(&request(2, "block"));
        assert_eq!(worker.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
        assert_eq!(worker.exchange(&request(3, "echo")), echoed(3));
        worker.send(&ToWorker::Cancel { id: 3 });
        for id in [2, 1] {
            assert_eq!(failure(worker.exchange(&ToWorker::Cancel { id })), (id, Reason::Cancelled));
        }
    }

    #[test]
    fn a_panic_or_an_oversized_reply_costs_only_its_call() {
        let mut worker = TestWorker::start();
        assert_eq!(failure(worker.exchange(&request(1, "panic"))), (1, Reason::Internal));
        assert_eq!(failure(worker.exchange(&request(2, "flood"))), (2, Reason::TooLarge));
        assert_eq!(worker.exchange(&request(3, "echo")), echoed(3));
    }

    #[test]
    fn nothing_is_begun_once_a_path_of_the_sandbox_has_changed() {
        let mut worker = TestWorker::start();
        fs::create_dir(worker.folder.path().join("root")).unwrap();
        for request in [WorkerRequest::Call(call("panic")), WorkerRequest::Preview(call("echo"))] {
            let reply = worker.exchange(&ToWorker::Request { id: 1, request });
            assert_eq!(reply, FromWorker::Reply { id: 1, answer: WorkerResponse::Stale });
        }
    }

    #[test]
    fn the_end_of_the_socket_does_not_wait_for_running_calls() {
        let mut worker = TestWorker::start();
        worker.send(&request(1, "block"));
        assert_eq!(worker.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
        drop(worker.socket);
        worker.server.join().unwrap().unwrap();
    }

    #[test]
    fn a_malformed_frame_ends_the_loop() {
        let mut worker = TestWorker::start();
        worker.socket.write_all(&[1, 0, 0, 0, 200]).unwrap();
        assert!(matches!(worker.server.join().unwrap(), Err(CodecError::Malformed(_))));
    }
}
