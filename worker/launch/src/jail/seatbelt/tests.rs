//! The rules that `jail.sb` gives each kind of jail.

use plexus_protocol::{origin::OriginPattern, seatbelt::DENIAL_TAG};

use super::*;
use crate::jail::{Fence, JailNetwork, view::JailAccess};

const TEMP: &str = "/private/var/folders/a/b/T/plexus-jail-1";

fn profile<'a>(view: &'a JailView, network: &'a JailNetwork) -> JailProfile<'a> {
    let temp_folder = Path::new(TEMP);
    JailProfile { view, network, addresses: &[], terminal: None, temp_folder, mark: "mark" }
}

/// Those that hold `word`, without the tag that every denial must have, but that of a hidden path.
fn rules(profile: &JailProfile, word: &str) -> Vec<String> {
    let (rules, tag) = (profile.build().expanded(), format!(" (with message \"{DENIAL_TAG}\")"));
    let needs_tag = |rule: &str| rule.starts_with("(deny") && !rule.contains("/diary>");
    assert!(rules.iter().all(|rule| needs_tag(rule) == rule.contains(&tag)));
    rules.iter().filter(|rule| rule.contains(word)).map(|rule| rule.replace(&tag, "")).collect()
}

fn fenced(entry: &str, any_public: bool) -> JailNetwork {
    let servers = vec![OriginPattern::parse(entry).unwrap()];
    JailNetwork::Fenced(Fence { servers, any_public, ..Fence::default() })
}

fn in_every_jail(check: impl Fn(&dyn Fn(&str) -> Vec<String>)) {
    for network in [JailNetwork::None, JailNetwork::Open, fenced("example.com", false)] {
        check(&|word| rules(&profile(&JailView::default(), &network), word));
    }
}

#[test]
fn only_codexs_preferences_and_the_global_ones_can_be_read() {
    in_every_jail(|with| {
        let allowed = "(allow user-preference-read (preference-domain \"com.openai.codex\") \
                       (preference-domain \"kCFPreferencesAnyApplication\"))";
        let denied = "(deny user-preference-read user-preference-write)";
        assert_eq!(with("user-preference"), [denied, allowed]);
        let services = with("mach-lookup");
        assert!(services[0].starts_with("(deny") && !services[1..].concat().contains("(deny"));
        for name in ["com.apple.cfprefsd.daemon", "com.apple.cfprefsd.agent"] {
            assert!(services.concat().contains(&format!("(global-name \"{name}\")")));
        }
        assert!(services.contains(&"(allow mach-lookup (global-name <mark>))".into()));
    });
}

#[test]
fn process_arguments_writes_by_fcntl_clones_of_folders_and_mounts_are_denied() {
    in_every_jail(|with| {
        assert_eq!(with("sysctl"), [r#"(deny sysctl-read (sysctl-name-regex #"procargs"))"#]);
        let own = "(allow process-info-pidinfo (target self) (target same-sandbox))";
        assert_eq!(with("pidinfo"), ["(deny process-info-pidinfo)", own]);
        assert_eq!(with("fcntl"), ["(deny system-fcntl (fcntl-command 80 110))"]);
        assert_eq!(with("clone"), ["(deny file-clone (vnode-type DIRECTORY))"]);
        assert_eq!(with("mount"), ["(deny file-mount file-unmount)"]);
    });
}

#[test]
fn temporary_files_and_new_terminals_are_allowed_but_not_the_owners() {
    in_every_jail(|with| {
        assert_eq!(with(TEMP)[0], format!("(allow file-read* file-write* (subpath <{TEMP}>))"));
        assert_eq!((with("/var/folders"), with("(subpath \"/private")), (with(TEMP), vec![]));
        assert_eq!((with("sh-thd").len(), with("/dev/ptmx").len()), (1, 1));
        assert_eq!(with("\"/dev\""), ["(allow file-read-data (literal \"/dev\"))"]);
        let [terminals] = &with("/dev/tty")[..] else { panic!("{:?}", with("/dev/tty")) };
        assert!(terminals.contains("(require-all") && terminals.contains("com.apple.sandbox.pty"));
    });
    let variables = temp_variables(Path::new(TEMP));
    assert_eq!(variables["DIRHELPER_USER_DIR_SUFFIX"], "plexus-jail-1");
    for name in ["TMPDIR", "TMPPREFIX", "CLANG_MODULE_CACHE_PATH"] {
        assert!(Path::new(&variables[name]).starts_with(TEMP));
    }
}

#[test]
fn paths_narrow_in_order_and_are_only_parameters() {
    let view = |top: &str| {
        let paths = [
            ("", JailAccess::Write),
            ("/.git", JailAccess::Pinned),
            ("/.git/config", JailAccess::Read),
            ("/diary", JailAccess::Hidden),
        ];
        JailView {
            paths: paths.map(|(path, access)| (format!("{top}{path}").into(), access)).into(),
            reserved: vec![format!("{top}/absent").into()],
            listed: vec!["/up".into()],
            ..JailView::default()
        }
    };
    let (plain, odd) = (view("/up/w"), view("/up/w\"))(allow default)"));
    let terminal = Some(Path::new("/up/ttys007"));
    let [plain, odd] =
        [&plain, &odd].map(|view| JailProfile { terminal, ..profile(view, &JailNetwork::None) });
    assert_eq!(
        rules(&plain, "</up"),
        [
            "(allow file-read-data (require-all (literal </up>) (vnode-type DIRECTORY)))",
            "(allow file-read* file-write* (subpath </up/w>))",
            "(deny file-write-unlink (literal </up/w>))",
            "(deny file-write-unlink (literal </up/w/.git>))",
            "(allow file-read* (subpath </up/w/.git/config>))",
            "(deny file-write* (subpath </up/w/.git/config>))",
            "(deny file-read* file-write* (subpath </up/w/diary>))",
            "(deny file-write* (subpath </up/w/absent>))",
            "(allow file-read* file-write-data (literal </up/ttys007>) (literal \"/dev/tty\"))",
        ]
    );
    assert_eq!(plain.arguments().last(), odd.arguments().last());
    assert_eq!(plain.arguments()[..2], ["-D", "VALUE_0=mark"]);
}

#[test]
fn a_fenced_profile_allows_only_its_loopback_ports() {
    let (view, local) = (JailView::default(), "http://127.0.0.1:5000");
    let addresses = ["127.0.0.1:4000", "127.0.0.1:5000"].map(|it| it.parse().unwrap());
    let with = |network, word| {
        rules(&JailProfile { addresses: &addresses, ..profile(&view, &network) }, word)
    };
    assert_eq!(
        with(fenced(local, false), "network"),
        [
            "(deny network*)",
            "(allow network-outbound (remote tcp <localhost:4000>))",
            "(allow network-outbound (remote tcp <localhost:5000>))",
        ]
    );
    assert!(with(fenced(local, false), "trustd").is_empty());
    for network in [fenced(local, true), fenced("example.com", false)] {
        let all = with(network, "").concat();
        assert!(all.contains("trustd") && !all.to_lowercase().contains("dns"), "{all}");
    }
    assert_eq!(with(JailNetwork::None, "network"), ["(deny network*)"]);
    assert_eq!(with(JailNetwork::Open, "network-outbound (remote ip").len(), 1);
}
