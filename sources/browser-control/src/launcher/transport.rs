//! The three ways to reach a browser: start our own, attach to the owner's, or use the extension.

use std::path::{Path, PathBuf};

use plexus_kit::prelude::*;
use plexus_protocol::network::ProxyFailure;

use super::{
    attach::Attacher, extension::ExtensionListener, inbox::CdpInbox, link::BrowserLink,
    proxy::SocksProxy,
};
use crate::messages::{ChromeSettings, TransportSettings};

const NO_EXTENSION: &str = "The Plexus extension is not connected. The owner can run `plexus \
                            browser install-host`, load the extension, and keep Chrome open.";

pub enum BrowserTransport {
    Launch { chrome: ChromeSettings, scratch: PathBuf, proxy: Option<SocksProxy> },
    Attach(Attacher),
    Extension(ExtensionListener),
}

impl BrowserTransport {
    pub fn open(settings: TransportSettings, scratch: &Path) -> Result<Self, Failure> {
        Ok(match settings {
            TransportSettings::Launch { chrome, is_open_web } => {
                let proxy = is_open_web.then(SocksProxy::start).transpose()?;
                Self::Launch { chrome, scratch: scratch.into(), proxy }
            }
            TransportSettings::Attach(settings) => Self::Attach(Attacher::new(settings)),
            TransportSettings::Extension { state_folder } => {
                Self::Extension(ExtensionListener::bind(&state_folder)?)
            }
        })
    }

    pub fn connect(
        &self,
        inbox: CdpInbox,
        cancel: &Cancel,
    ) -> Result<Box<dyn BrowserLink>, Failure> {
        match self {
            Self::Launch { chrome, scratch, proxy } => {
                chrome.launch(scratch, proxy.as_ref().map(|proxy| proxy.port), inbox)
            }
            Self::Attach(attacher) => attacher.open(inbox, cancel),
            Self::Extension(listener) => listener.open(inbox, cancel),
        }
    }

    pub fn condition(&self, has_link: bool) -> Condition {
        let good = |text: &str| Condition::Good(text.into());
        match self {
            Self::Launch { .. } if has_link => good("Chrome is running."),
            Self::Launch { .. } => good("Chrome is installed, and starts with the next call."),
            Self::Attach(_) if has_link => good("Attached to the owner's Chrome."),
            Self::Attach(attacher) => attacher.condition(),
            Self::Extension(listener) if listener.is_connected() => {
                good("The extension is connected.")
            }
            Self::Extension(_) => Condition::Unavailable(NO_EXTENSION.into()),
        }
    }

    pub fn proxy_failure(&self, host: &str) -> Option<ProxyFailure> {
        let Self::Launch { proxy: Some(proxy), .. } = self else { return None };
        proxy.proxy_failure(host)
    }

    pub fn close(&self) {
        if let Self::Extension(listener) = self {
            listener.close();
        }
    }
}
