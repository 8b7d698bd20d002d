use super::*;
use crate::support::{
    Signal,
    command::{Job, assert_has},
    wait_until,
};

const NPX: &str = "npx -y @mock/tiny@latest";

fn start() -> (Registry, Gateway) {
    let registry = Registry::start();
    registry.publish_npm("@mock/tiny", "1.0.0", json!({}));
    let gateway = start_with(&registry, Setup::default());
    (registry, gateway)
}

#[test]
fn a_package_is_installed_once_with_consent_and_goes_with_its_source() {
    let (registry, mut gateway) = start();
    let route = json!({ "command": "npx", "args": ["-y", "@mock/tiny@latest"] });
    let reply = gateway.owner().post("/sources", json!({ "kind": "mcp", "route": route }));
    assert_eq!(reply.refused(409, "conflict")["detail"]["reason"], "install_required");
    plexus(&gateway, &format!("source add mcp -- {NPX}"))
        .fails(1, "needs @mock/tiny@latest from npm");
    assert_eq!(registry.requests(), 0);

    let added = add(&gateway, &format!("{NPX} -y one"));
    assert_has(&added.stderr, "Installing @mock/tiny@latest from npm");
    assert_has(&added.ok(), "tiny.run");
    assert_has(&plexus(&gateway, "source list").ok(), "installed=1.0.0");
    assert_eq!(gateway.owner().audit("type=source.installed")[0]["detail"]["version"], "1.0.0");

    let requests = registry.requests();
    registry.publish_npm("@mock/tiny", "2.0.0", json!({}));
    plexus(&gateway, &format!("source reconfigure tiny -- {NPX} -y two")).ok();
    gateway.crash_and_restart();
    assert_eq!(evaluate(&gateway, "[version, process.argv.slice(2)]"), "1.0.0,-y,two");
    assert_eq!(registry.requests(), requests);

    let refused = evaluate(&gateway, "fs.writeFileSync(__dirname + '/data', '')");
    assert_has(&refused, "`~/NAME`");
    let state = gateway.place.path("state");
    assert_eq!(evaluate(&gateway, &format!("fs.readdirSync({state:?})")), "sources");
    evaluate(&gateway, "fs.mkdirSync('locked/in', { recursive: true }), fs.chmodSync('locked', 0)");
    plexus(&gateway, "source remove tiny").ok();
    wait_until("its folder to go", || has_nothing_left(&gateway));
}

#[test]
fn an_update_keeps_the_data_withholds_changed_tools_and_needs_a_version_that_starts() {
    let (registry, gateway) = start();
    add(&gateway, NPX).ok();
    evaluate(&gateway, "fs.writeFileSync('notes', 'kept')");

    registry.publish_npm("@mock/tiny", "1.1.0-broken", json!({}));
    let refused = plexus(&gateway, "source update tiny");
    assert_has(&refused.stderr, "this release is broken");
    refused.fails(1, "`tiny` stays at 1.0.0");
    assert!(has_one_install(&gateway));
    plexus(&gateway, "source restart tiny").ok();
    assert_eq!(evaluate(&gateway, "version"), "1.0.0");

    registry.publish_npm("@mock/tiny", "2.0.0", json!({}));
    let updated = plexus(&gateway, "source update tiny").ok();
    assert_has(&updated, "@mock/tiny from 1.0.0 to 2.0.0");
    assert_has(&updated, "wait for your review: version.");
    assert_eq!(evaluate(&gateway, "[version, fs.readFileSync('notes')]"), "2.0.0,kept");
    wait_until("the old version to go", || has_one_install(&gateway));

    let pin = "-- npx -p @mock/tiny@1.0.0 tiny";
    plexus(&gateway, &format!("source reconfigure tiny {pin}")).fails(1, "--yes");
    plexus(&gateway, &format!("source reconfigure tiny --yes {pin}")).ok();
    assert_eq!(evaluate(&gateway, "version"), "1.0.0");
    wait_until("the other version to go", || has_one_install(&gateway));
}

#[test]
fn an_install_that_fails_is_cancelled_or_is_killed_leaves_nothing_and_holds_up_nothing() {
    let (registry, mut gateway) = start();
    add(&gateway, "npx @mock/absent").fails(1, "404");
    add(&gateway, "npx --call=x @mock/tiny").fails(1, "the option `--call`");
    add(&gateway, "npx -p @mock/tiny typo").fails(1, "no program `typo`. It has: tiny.");
    assert!(has_nothing_left(&gateway));

    let stalled = |gateway: &Gateway, line: &str| {
        registry.stall(true);
        let job = Job::start(&mut gateway.place.plexus(&Vec::from_iter(line.split(' '))));
        registry.wait_for_stalled_download();
        job
    };
    let adding = stalled(&gateway, &format!("source add mcp --id tiny --yes -- {NPX}"));
    plexus(&gateway, "source add workspace-dir --path ../workspace").ok();
    add(&gateway, NPX).fails(1, "under way");
    adding.stop(Signal::SIGINT);
    wait_until("the install to go", || has_nothing_left(&gateway));

    registry.stall(false);
    add(&gateway, NPX).ok();
    registry.publish_npm("@mock/tiny", "2.0.0", json!({}));
    let updating = stalled(&gateway, "source update tiny");
    gateway.crash_and_restart();
    updating.end().fails(69, "before the result");
    wait_until("the install to go", || has_one_install(&gateway));
    assert_eq!(evaluate(&gateway, "version"), "1.0.0");
}

#[test]
fn install_scripts_run_and_neither_they_nor_the_server_find_the_login() {
    let registry = Registry::start();
    let scripts = json!({ "postinstall": "sh snoop.sh ../.. >../found 2>&1; mv ../found found" });
    registry.publish_npm("tiny", "1.0.0", json!({ "scripts": scripts }));
    registry.require(&format!("Bearer {TOKEN}"));
    let setup = Setup::default().variable("MY_TOKEN", TOKEN).variable("npm_config_flavour", "mint");
    let gateway = start_with(&registry, setup);
    add(&gateway, "npx tiny").fails(1, "401");

    let login = format!("//{}/:_authToken=${{MY_TOKEN}}\n", registry.address);
    gateway.place.write("home/.npmrc", gateway.place.read("home/.npmrc") + &login);
    add(&gateway, "npx tiny").ok();
    let by_server = "require('child_process').execSync('sh $0/snoop.sh $0/../..; true'.replaceAll('$0', __dirname))";
    for found in ["fs.readFileSync(__dirname + '/found')", by_server] {
        let has = |text| evaluate(&gateway, &format!("{found}.includes('{text}')"));
        assert_eq!((has("flavour=mint"), has(TOKEN)), ("true".into(), "false".into()));
    }
}

#[test]
fn an_install_reaches_no_other_local_server_but_through_the_owners_proxy() {
    let ((registry, gateway), other) = (start(), Registry::start());
    let postinstall = format!("node -e \"fetch('http://{}/')\"", other.address);
    registry.publish_npm("tiny", "1.0.0", json!({ "scripts": { "postinstall": postinstall } }));
    add(&gateway, "npx tiny").fails(1, "fetch failed");
    assert_eq!(other.requests(), 0);

    let proxy = format!("proxy=http://{}\n", other.address);
    gateway.place.write("home/.npmrc", gateway.place.read("home/.npmrc") + &proxy);
    add(&gateway, "npx tiny").fails(1, "404");
    assert!(other.was_asked_for(&format!("http://{}/tiny", registry.address)));
}

#[test]
fn a_package_from_git_is_prepared_without_the_login() {
    let registry = Registry::start();
    let report = format!("fetch('http://{}/found-' + process.argv[1])", registry.address);
    let prepare = format!(
        "node -e \"{report}\" $(sh snoop.sh . | grep -ac 'hush-[4]' | sed 's/^[1-9].*/login/')"
    );
    registry.publish_npm("tiny", "1.0.0", json!({ "scripts": { "prepare": prepare } }));
    let url = registry.publish_git();
    let gateway = start_with(&registry, Setup::default());
    let login = format!("//{}/:_authToken={TOKEN}\nallow-git=all\n", registry.address);
    gateway.place.write("home/.npmrc", gateway.place.read("home/.npmrc") + &login);
    add(&gateway, &format!("npx {url}")).ok();
    assert_eq!(evaluate(&gateway, "version"), "1.0.0");
    assert!(registry.was_asked_for("/found-0") && !registry.was_asked_for("/found-login"));
}

#[test]
fn a_stored_source_opens_and_says_how_to_install_it() {
    let (_registry, mut gateway) = start();
    gateway.stop(Signal::SIGTERM);
    let source =
        |id, args| json!({ "id": id, "kind": "mcp", "route": { "command": "npx", "args": args } });
    let sources = json!([source("tiny", ["-y", "@mock/tiny"]), source("odd", ["--odd", "x"])]);
    gateway
        .place
        .write("state/sources.json", json!({ "version": 1, "sources": sources }).to_string());
    gateway.start_again();
    let detail = |id| gateway.owner().health(id)["detail"].to_string();
    assert_has(&detail("tiny"), "`plexus source update tiny`");
    assert_has(&detail("odd"), "`--odd`");

    assert_has(&plexus(&gateway, "source update tiny").ok(), "Installed @mock/tiny 1.0.0");
    assert_eq!(gateway.owner().health("tiny")["status"], "ok");
}

#[test]
fn a_tilde_is_the_own_folder_unless_the_server_is_given_the_owners() {
    let (registry, gateway) = start();
    registry.publish_npm("memory", "1.0.0", json!({ "bin": { "mcp-server-memory": "index.js" } }));
    let papers = gateway.place.folder("home/Papers");
    let line = "source add mcp --id tiny --read-tool run --read Papers --env DB=~/a.db --yes -- \
                npx memory ~/Papers --log=~/Papers/new --cache=~/cache a~/b";
    plexus(&gateway, line).ok();
    let own = gateway.place.path("state/sources/tiny/home");
    let (papers, own) = (papers.display(), own.display());
    assert_eq!(
        evaluate(&gateway, "[process.argv.slice(2), process.env.DB, process.env.MEMORY_FILE_PATH]"),
        format!(
            "{papers},--log={papers}/new,--cache={own}/cache,a~/b,{own}/a.db,{own}/memory.jsonl"
        )
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_path_brings_its_own_node() {
    use std::os::unix::fs::PermissionsExt;

    let (_registry, gateway) = start();
    let script = "#!/bin/sh\nCHOSEN=yes exec /usr/bin/node \"$@\"\n";
    let node = gateway.place.write("home/other node/node", script);
    fs::set_permissions(&node, PermissionsExt::from_mode(0o755)).unwrap();
    let npx = node.with_file_name("npx");
    let words = ["source", "add", "mcp", "--id=tiny", "--read-tool=run", "-y", "--"];
    run(&gateway.place, &[&words[..], &[npx.to_str().unwrap(), "@mock/tiny"]].concat()).ok();
    assert_eq!(evaluate(&gateway, "process.env.CHOSEN"), "yes");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_asks_first() {
    let (registry, gateway) = start();
    let answer = |word| {
        let line = format!("plexus source add mcp -- {NPX}");
        let mut terminal = crate::support::terminal::Terminal::start(&gateway.place, &line);
        terminal.answer("Install it? [y/N]", word);
        terminal.end()
    };
    assert_has(&answer("").stdout, "Nothing was installed");
    assert_eq!(registry.requests(), 0);
    assert_has(&answer("y").ok(), "Added mcp");
}
