//! The variables by which programs find a proxy and their certificate authorities.

use std::path::Path;

use plexus_kit::ca_bundle;

use crate::jail::JailEnvironment;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub struct ProxyAddress {
    /// Empty, or `user:password@`.
    pub login: String,
    pub port: u16,
    pub serves_loopback: bool,
}

pub fn set_proxy(environment: &mut JailEnvironment, proxy: &ProxyAddress, node_preload: &Path) {
    let ProxyAddress { login, port, serves_loopback } = proxy;
    let url = format!("http://{login}127.0.0.1:{port}");
    let direct = if *serves_loopback { "" } else { LOOPBACK };
    environment.retain(|name, _| !name.eq_ignore_ascii_case("ALL_PROXY"));
    for (name, value) in [("HTTP_PROXY", &*url), ("HTTPS_PROXY", &url), ("NO_PROXY", direct)] {
        environment.extend([name.into(), name.to_lowercase()].map(|name| (name, value.into())));
    }
    let mut add_options = |name: &str, mut options: String| {
        options.extend(environment.get(name).map(|own| format!(" {}", own.display())));
        environment.insert(name.into(), options.into());
    };
    let preload = node_preload.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    add_options("NODE_OPTIONS", format!("--require \"{preload}\""));
    // Java takes no password from its properties.
    if login.is_empty() {
        let [http, https] = ["http", "https"]
            .map(|it| format!("-D{it}.proxyHost=127.0.0.1 -D{it}.proxyPort={port}"));
        let direct = if *serves_loopback { " -Dhttp.nonProxyHosts=" } else { "" };
        let maven = "-Daether.connector.http.useSystemProperties=true";
        add_options("JAVA_TOOL_OPTIONS", format!("{http} {https} {maven}{direct}"));
    }
}

pub fn set_trust(environment: &mut JailEnvironment, authorities: &Path) {
    for name in ca_bundle::FILE_VARIABLES {
        environment.entry(name.into()).or_insert_with(|| authorities.into());
    }
}
