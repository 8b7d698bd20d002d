//! The file of certificate authorities that connections over TLS trust.

use std::path::{Path, PathBuf};

use plexus_protocol::plan::HostEnv;
use serde::{Deserialize, Serialize};

const VARIABLE: &str = "SSL_CERT_FILE";
/// The variables by which other programs are given such a file.
pub const FILE_VARIABLES: [&str; 5] =
    [VARIABLE, "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
/// Those of Debian, of Fedora, of openSUSE, and of macOS and Alpine.
const SYSTEM_FILES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Those that name a file of authorities, or a folder of them.
pub fn variables() -> impl Iterator<Item = &'static str> {
    FILE_VARIABLES.into_iter().chain(["SSL_CERT_DIR"])
}

/// A plan makes it, and it travels in the launcher's settings.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CaBundle {
    /// The file that the gateway's `SSL_CERT_FILE` names. It replaces the system's.
    pub chosen: Option<PathBuf>,
}

impl CaBundle {
    pub fn of(host: &HostEnv) -> Self {
        Self { chosen: host.path(VARIABLE).map(PathBuf::from) }
    }

    /// A PEM file. This looks at the disk, so it is not for a plan.
    pub fn path(&self) -> Option<&Path> {
        self.chosen.as_deref().or(SYSTEM_FILES.iter().map(Path::new).find(|path| path.is_file()))
    }
}
