//! Chooses the sections of `jail.sb` for one jail.

use std::{ffi::OsString, net::SocketAddr, path::Path};

use plexus_protocol::{origin::OriginPattern, seatbelt::SeatbeltProfile};

use crate::jail::{
    JailNetwork,
    view::{JailAccess, JailView},
};

pub struct JailProfile<'a> {
    pub view: &'a JailView,
    pub network: &'a JailNetwork,
    /// Those of loopback that a fenced jail may connect to.
    pub addresses: &'a [SocketAddr],
    pub terminal: Option<&'a Path>,
    pub temp_folder: &'a Path,
    pub mark: &'a str,
}

impl JailProfile<'_> {
    pub fn build(&self) -> SeatbeltProfile {
        let mut profile = SeatbeltProfile::new(include_str!("jail.sb"));
        profile.add_with("mark", self.mark);
        self.add_network(&mut profile);
        profile.add_with("write", self.temp_folder);
        self.view.listed.iter().for_each(|folder| profile.add_with("listed", folder));
        for (path, access) in &self.view.paths {
            let section = match access {
                JailAccess::Hidden => "hidden",
                JailAccess::Read => "read",
                JailAccess::Write => "write",
                JailAccess::Pinned => "pinned",
            };
            profile.add_with(section, path);
        }
        self.view.reserved.iter().for_each(|path| profile.add_with("reserved", path));
        self.terminal.iter().for_each(|path| profile.add_with("terminal", path));
        profile
    }

    /// For `sandbox-exec`.
    pub fn arguments(&self) -> Vec<OsString> {
        let SeatbeltProfile { text, parameters, .. } = self.build();
        let definitions = parameters.into_iter().flat_map(|(name, value)| {
            ["-D".into(), OsString::from_iter([(name + "=").into(), value])]
        });
        definitions.chain(["-p".into(), text.into()]).collect()
    }

    fn add_network(&self, profile: &mut SeatbeltProfile) {
        match self.network {
            JailNetwork::None => {}
            JailNetwork::Open => profile.add("open-network"),
            JailNetwork::Fenced(fence) => {
                for address in self.addresses {
                    profile.add_with("port", format!("localhost:{}", address.port()));
                }
                profile.add("proxy-settings");
                if fence.any_public || fence.entries().any(OriginPattern::is_https) {
                    profile.add("certificates");
                }
            }
        }
    }
}
