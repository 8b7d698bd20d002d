//! The start of a worker: it reads its settings, confines itself, and only then opens its source.

use std::{io::Write, os::unix::net::UnixStream, process::ExitCode, sync::Arc, time::Duration};

use plexus_protocol::{
    call::{OpenSource, SourceInit},
    codec::{self, CodecError},
    failure::Failure,
    frame::{FromWorker, VERSION, WorkerStart},
    launch::Launcher,
    limits::CANCEL_GRACE,
    sandbox::Confinement,
};

use crate::{
    confine::{self, ConfineError, pinned_paths::PinnedPaths},
    serve::{self, handler::RequestHandler, launcher_client::LauncherClient},
    shared::process,
};

const LONGEST_CLOSING: Duration = Duration::from_secs(30);

/// Turns this process into a worker and serves until the gateway goes.
///
/// Call it first thing in `main`: it closes every descriptor above standard error, and Linux
/// confines only the threads that start afterwards.
pub fn run(open: OpenSource) -> ExitCode {
    let mut socket = match process::init_worker() {
        Ok(socket) => socket,
        Err(error) => return error.report(),
    };
    match start_and_serve(&mut socket, open) {
        Ok(ExitReason::GatewayClosed) => {
            process::kill_own_group();
            ExitCode::SUCCESS
        }
        Ok(ExitReason::Refused) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("The worker lost its gateway: {error}.");
            process::kill_own_group();
            ExitCode::FAILURE
        }
    }
}

enum ExitReason {
    GatewayClosed,
    Refused,
}

/// Why a worker refuses to serve. Agents may see these messages, so they hold no host path.
#[derive(Debug, thiserror::Error)]
enum WorkerStartError {
    #[error(
        "The plexus program on disk (version {VERSION}) is not the running gateway (version \
         {gateway}). Restart the gateway."
    )]
    Version { gateway: String },
    #[error(
        "The source's worker cannot be confined: {0}. To run sources without a sandbox, start the \
         gateway with PLEXUS_ALLOW_UNCONFINED=1."
    )]
    Unconfined(ConfineError),
    #[error("The source's settings are not JSON: {0}.")]
    Config(#[from] serde_json::Error),
    #[error("The worker cannot reach its launcher: {0}.")]
    Launcher(std::io::Error),
    #[error(transparent)]
    Source(#[from] Failure),
}

fn start_and_serve(socket: &mut UnixStream, open: OpenSource) -> Result<ExitReason, CodecError> {
    let Some(gateway) = codec::read_blocking::<String>(socket)? else {
        return Ok(ExitReason::GatewayClosed);
    };
    if gateway != VERSION {
        // Another version's `WorkerStart` may not decode. It is read all the same, because closing a
        // socket with unread bytes resets it, and the gateway could lose the refusal.
        let _ = codec::read_blocking::<WorkerStart>(socket);
        return refuse(socket, &WorkerStartError::Version { gateway });
    }
    let Some(start) = codec::read_blocking::<WorkerStart>(socket)? else {
        return Ok(ExitReason::GatewayClosed);
    };
    // It may be renewing a login. The gateway kills it sooner if not, and its launcher does if the
    // gateway has gone.
    let closing_time = if start.has_launcher { LONGEST_CLOSING } else { CANCEL_GRACE };
    match confine_and_open(start, open) {
        Ok((confinement, handler)) => {
            send(socket, &FromWorker::Ready(confinement))?;
            serve::serve(socket.try_clone()?, handler, closing_time)
                .map(|()| ExitReason::GatewayClosed)
        }
        Err(error) => refuse(socket, &error),
    }
}

fn confine_and_open(
    start: WorkerStart,
    open: OpenSource,
) -> Result<(Confinement, RequestHandler), WorkerStartError> {
    let to_launcher = start
        .has_launcher
        .then(process::take_stdout)
        .transpose()
        .map_err(WorkerStartError::Launcher)?;
    // Paths must be pinned with the permissions that the later checks of them will have.
    let unprivileged = confine::drop_privileges();
    let paths = PinnedPaths::pin(&start.sandbox, &start.scratch);
    let confinement = match unprivileged.and_then(|()| confine::enter(&start, &paths)) {
        Ok(mechanisms) => Confinement::Enforced(mechanisms.to_owned()),
        Err(error) if start.allow_unconfined => {
            Confinement::Unconfined { cause: error.to_string() }
        }
        Err(error) => return Err(WorkerStartError::Unconfined(error)),
    };
    let config = start.config.parse()?;
    let launcher = to_launcher.map(|socket| LauncherClient::start(socket) as Arc<dyn Launcher>);
    let source = open(SourceInit { kind: start.kind, config, scratch: start.scratch, launcher })?;
    Ok((confinement, RequestHandler { source, paths }))
}

fn refuse(socket: &mut UnixStream, error: &WorkerStartError) -> Result<ExitReason, CodecError> {
    send(socket, &FromWorker::Refused { cause: error.to_string() })?;
    Ok(ExitReason::Refused)
}

fn send(socket: &mut UnixStream, message: &FromWorker) -> Result<(), CodecError> {
    Ok(socket.write_all(&codec::encode(message)?)?)
}
