//! `plexus service install`.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use plexus_gateway::Home;
use tempfile::NamedTempFile;

use super::{
    job::ServiceJob,
    manager::{JobState, ServiceManager, wait_for},
    signature::{self, Signed},
};
use crate::{
    owner::OwnerClient,
    prelude::*,
    print::ERROR_PREFIX,
    serving::{log_file, serve},
};

pub fn run(
    manager: &dyn ServiceManager,
    port: Option<u16>,
    certificate: Option<&str>,
    output: Printer,
) -> Result {
    if certificate.is_some() && !manager.needs_signature() {
        return Err(Error::usage("`--sign` is only for launchd, on macOS."));
    }
    let config = serve::config(port)?;
    let job = ServiceJob::of(&config)?;
    let definition = manager.define(&job)?;
    let (home, file) = (Home::at(config.home), manager.file());

    refuse_other_gateway(&home, manager.state()?)?;
    let sign = || signature::sign(&job.binary, certificate, home.path());
    let signed = manager.needs_signature().then(sign).transpose()?;
    let log = Path::new(&job.log);
    log_file::open(log).map_err(unwritten(log))?;
    if let Some(signed) = &signed {
        let record = Signed::path_in(home.path());
        replace(&record, json!(signed).to_string().as_bytes()).map_err(unwritten(&record))?;
    }
    replace(file, &definition).map_err(unwritten(file))?;
    manager.stop()?;
    refuse_other_gateway(&home, JobState::Stopped)?;
    let log = log_file::follow(log).map_err(unwritten(log))?;
    manager.start()?;
    let owner = wait_for_gateway(&home, log).map_err(|cause| {
        Error::failed(format!(
            "The service is installed, but its gateway did not start: {}. Its log is {}. Mend the \
             cause and install again, or run `{} service uninstall`.",
            cause.message.trim_end_matches('.'),
            job.log,
            shell::program(),
        ))
    })?;

    let url = owner.address.to_string();
    let names = Vec::from_iter(job.variables.keys().map(String::as_str));
    let report = json!({
        "ok": true,
        "manager": manager.name(),
        "file": file.to_string_lossy(),
        "log": job.log,
        "recorded": names,
        "signature": signed.as_ref().map(Signed::summary),
        "gateway": {"url": url, "pid": owner.pid},
    });
    output.show(&report, |page| {
        page.line(format!("Plexus runs at {url}, and {} starts it at login.", manager.name()));
        page.line(format!("Definition: {}", file.display()));
        page.line(format!("Log: {}", job.log));
        page.line(format!("Recorded: {}", names.join(", ")));
        signed.iter().for_each(|signed| page.message(format!("Binary: {}", signed.in_words())));
        page.line("To try each source and its permissions:");
        page.command(format!("{} doctor", shell::program()));
    })
}

/// The service could never take the state folder's lock from a gateway that is not its own.
fn refuse_other_gateway(home: &Home, service: JobState) -> Result {
    match home.running() {
        Some(gateway) if !service.may_be(gateway.pid) => Err(Error::failed(format!(
            "A gateway that was started by hand runs on {}. Stop it with Ctrl-C or `kill {}`, and \
             install again.",
            home.path().display(),
            gateway.pid,
        ))),
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    // launchd refuses a file that others can write.
    draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}

fn unwritten(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::failed(format!("{} could not be written: {cause}.", path.display()))
}

/// `log` is positioned where the new gateway's lines begin. A gateway that cannot start says why there.
fn wait_for_gateway(home: &Home, mut log: File) -> Result<OwnerClient> {
    let mut logged = Vec::new();
    let answering = wait_for(|| {
        let owner = OwnerClient::of(home.path().into()).ok();
        if let Some(owner) = owner.filter(|owner| owner.version().is_ok()) {
            return Ok(Some(owner));
        }
        log.read_to_end(&mut logged).map_err(|cause| Error::failed(cause.to_string()))?;
        let logged = String::from_utf8_lossy(&logged);
        let mut lines = logged.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        let cause = lines.find_map(|line| line.strip_prefix(ERROR_PREFIX));
        cause.map_or(Ok(None), |cause| Err(Error::failed(cause)))
    })?;
    answering.ok_or_else(|| Error::failed("it does not answer"))
}
