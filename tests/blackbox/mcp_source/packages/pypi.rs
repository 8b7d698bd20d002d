use base64::{Engine, prelude::BASE64_STANDARD};

use super::{registry::SNOOP, *};
use crate::support::command::assert_has;

fn start() -> (Registry, Gateway) {
    let registry = Registry::start();
    registry.publish_wheel("1.0");
    let gateway = start_with(&registry, Setup::default());
    (registry, gateway)
}

/// The index in `uv.toml`, with a login.
fn log_in(registry: &Registry, gateway: &Gateway) {
    let url = format!("http://me:{TOKEN}@{}/simple", registry.address);
    gateway
        .place
        .write("home/.config/uv/uv.toml", format!("[[index]]\nurl = '{url}'\ndefault = true"));
}

#[test]
fn a_package_is_installed_from_pips_index_and_updated() {
    let (registry, mut gateway) = start();
    add(&gateway, "uvx --from tiny-server typo").fails(1, "It has: other, tiny-server.");
    assert!(has_nothing_left(&gateway));
    add(&gateway, "uvx --python 3 tiny-server@latest --zone UTC").ok();
    registry.publish_wheel("2.0");
    let requests = registry.requests();
    gateway.crash_and_restart();
    assert_eq!(evaluate(&gateway, "VERSION, sys.argv[1:]"), "('1.0', ['--zone', 'UTC'])");
    assert_eq!(
        evaluate(&gateway, "os.access(__file__, os.W_OK), os.path.exists(__cached__)"),
        "(False, True)"
    );
    assert_eq!(registry.requests(), requests);

    assert_has(&plexus(&gateway, "source update tiny").ok(), "tiny-server from 1.0 to 2.0");
    assert_eq!(evaluate(&gateway, "VERSION"), "2.0");
    plexus(&gateway, "source reconfigure tiny --yes -- uv tool run --from tiny-server@1.0 other")
        .ok();
    assert_eq!(evaluate(&gateway, "VERSION, os.path.basename(sys.argv[0])"), "('1.0', 'other')");
}

#[test]
fn a_private_index_works_and_the_server_does_not_find_its_login() {
    let (registry, gateway) = start();
    registry.require(&format!("Basic {}", BASE64_STANDARD.encode(format!("me:{TOKEN}"))));
    add(&gateway, "uvx tiny-server").fails(1, "401");
    log_in(&registry, &gateway);
    add(&gateway, "uvx tiny-server").ok();
    let found = format!(
        "subprocess.run(['sh', '-c', {SNOOP:?}, '', sys.prefix], capture_output=True).stdout"
    );
    let has = |text| evaluate(&gateway, &format!("b'{text}' in {found}"));
    assert_eq!((has("Name: tiny-server"), has(TOKEN)), ("True".into(), "False".into()));
}

#[test]
fn a_package_is_built_without_the_login() {
    let registry = Registry::start();
    registry.publish_source("1.0");
    let gateway = start_with(&registry, Setup::default().variable("UV_INDEX_OWN_PASSWORD", TOKEN));
    log_in(&registry, &gateway);
    add(&gateway, "uvx tiny-server").ok();
    let has = |text| evaluate(&gateway, &format!("b'{text}' in FOUND"));
    assert_eq!((has("[[index]]"), has(TOKEN)), ("True".into(), "False".into()));
}
