//! Connects to the remote server, relays bytes to and from it, and keeps the owner's login on disk.
//! This process is unconfined, so it parses neither the bytes nor the tokens.

mod hosts;
mod login;

use std::{
    collections::HashMap,
    fs,
    io::{self, ErrorKind, Read, Write},
    net::{Shutdown, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use plexus_kit::{
    operations::{parse_data, unknown_operation},
    prelude::*,
};
use plexus_protocol::{
    limits::{CALLS_PER_SOURCE, KIB},
    network::ProxyFailure,
};

use self::{hosts::Hosts, login::LoginFolder};
use super::{
    messages::{
        AUTHORITIES, CLOSE, CONNECT, Connected, LOAD, READ, ReadRequest, RemoteLauncherSettings,
        SAVE, SET_LOCKED, SET_NEEDED, Target, WRITE,
    },
    plan::REMOTE,
};

const CHUNK_BYTES: usize = 64 * KIB;
/// One for each call, and some for notifications and for those that are idle.
const CONNECTIONS: usize = CALLS_PER_SOURCE + 64;
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

struct RemoteRelay {
    settings: RemoteLauncherSettings,
    hosts: Hosts,
    login: Option<LoginFolder>,
    connections: Mutex<HashMap<u32, Arc<TcpStream>>>,
    next_id: AtomicU32,
}

/// `None` if the settings are those of a program.
pub fn open(init: &LauncherStart) -> Option<Box<dyn Launcher>> {
    let settings = init.settings.parse::<Value>().ok()?;
    let settings = RemoteLauncherSettings::deserialize(settings.get(REMOTE)?).ok()?;
    Some(Box::new(RemoteRelay {
        hosts: Hosts::new(settings.server.clone(), settings.gateway_port),
        login: settings.login.clone().map(|path| LoginFolder::new(path, settings.is_signing_in)),
        settings,
        connections: Mutex::default(),
        next_id: AtomicU32::new(0),
    }))
}

impl Launcher for RemoteRelay {
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        let login = || self.login.as_ref().ok_or_else(unknown_operation);
        let done = |result: io::Result<()>| result.map(|()| json!(null)).map_err(failure);
        let reply = match operation {
            CONNECT => json!(self.connect(&parse_data(data)?)),
            WRITE => {
                let (id, bytes) = data.0.split_first_chunk().ok_or_else(unknown_operation)?;
                self.on(u32::from_le_bytes(*id), cancel, |mut stream| stream.write_all(bytes))?;
                json!(null)
            }
            READ => return self.read(&parse_data(data)?, cancel).map(Json),
            CLOSE => json!(self.connections.lock().remove(&parse_data(data)?).is_some()),
            AUTHORITIES => {
                let path = self.settings.authorities.path().ok_or(ErrorKind::NotFound.into());
                return path.and_then(fs::read).map(Json).map_err(failure);
            }
            LOAD => json!(login()?.load().map_err(failure)?),
            SAVE => done(login()?.save(parse_data(data)?))?,
            SET_NEEDED => done(login()?.set_needed(parse_data(data)?))?,
            SET_LOCKED => done(login()?.set_locked(parse_data(data)?))?,
            _ => return Err(unknown_operation()),
        };
        Ok(Json::from(&reply))
    }
}

impl RemoteRelay {
    fn connect(&self, target: &Target) -> Connected {
        let is_token_host = || self.login.as_ref().and_then(LoginFolder::token_host);
        let is_allowed = *target == self.settings.server
            || self.settings.is_signing_in
            || is_token_host().as_ref() == Some(target);
        if !is_allowed || self.connections.lock().len() >= CONNECTIONS {
            return Err(ProxyFailure::Failed);
        }
        let stream = self.hosts.connect(target)?;
        let _ = (stream.set_nodelay(true), stream.set_write_timeout(Some(WRITE_TIMEOUT)));
        let id = self.next_id.fetch_add(1, Relaxed);
        self.connections.lock().insert(id, Arc::new(stream));
        Ok(id)
    }

    fn read(&self, request: &ReadRequest, cancel: &Cancel) -> Result<Vec<u8>, Failure> {
        self.on(request.id, cancel, |mut stream| {
            // macOS refuses a timeout on a socket that is already closed, which cannot block.
            let _ = stream.set_read_timeout(Some(request.timeout));
            let mut chunk = vec![0; CHUNK_BYTES];
            let count = stream.read(&mut chunk)?;
            chunk.truncate(count);
            Ok(chunk)
        })
    }

    /// A cancellation shuts the connection down.
    fn on<T>(
        &self,
        id: u32,
        cancel: &Cancel,
        work: impl FnOnce(&TcpStream) -> io::Result<T>,
    ) -> Result<T, Failure> {
        let stream = self.connections.lock().get(&id).cloned().ok_or_else(unknown_operation)?;
        let to_shut = stream.clone();
        let _guard = cancel.on_cancel(move || drop(to_shut.shutdown(Shutdown::Both)));
        work(&stream).map_err(failure)
    }
}

/// Only the kind is given, which holds no path.
fn failure(error: io::Error) -> Failure {
    let is_late = matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
    Failure::new(if is_late { Reason::Timeout } else { Reason::Io }, error.kind().to_string())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::remote::messages::LoginFile;

    #[test]
    fn only_a_sign_in_adds_a_host_to_those_that_the_worker_reaches() {
        let folder = tempfile::tempdir().unwrap();
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [server, tokens, other] = (listeners.each_ref())
            .map(|it| Target { host: "127.0.0.1".into(), port: it.local_addr().unwrap().port() });
        let launcher = |is_signing_in| {
            let settings = RemoteLauncherSettings {
                server: server.clone(),
                gateway_port: 1,
                authorities: Default::default(),
                login: Some(folder.path().join("login")),
                is_signing_in,
            };
            let start = LauncherStart {
                kind: "mcp".into(),
                settings: Json::from(&json!({ REMOTE: settings })),
                scratch: folder.path().into(),
                exclusions: Default::default(),
            };
            OperationClient(open(&start).unwrap().into())
        };
        let (usual, signing_in, cancel) = (launcher(false), launcher(true), Cancel::default());
        let reached = || {
            [&server, &tokens, &other]
                .map(|target| usual.call::<Connected>(CONNECT, target, &cancel).unwrap().is_ok())
        };
        let save = |launcher: &OperationClient, host: &Target| {
            let file = LoginFile { token_host: host.clone(), tokens: String::new() };
            launcher.call::<()>(SAVE, file, &cancel).is_ok()
        };
        assert!(!save(&usual, &tokens));
        assert_eq!(reached(), [true, false, false]);
        assert!(save(&signing_in, &tokens) && save(&usual, &tokens) && !save(&usual, &other));
        assert_eq!(reached(), [true, true, false]);
    }
}
