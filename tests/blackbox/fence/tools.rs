//! Programs that need more of the machine than their own files.

use super::*;

#[test]
fn java_maven_fontconfig_and_chromium_work_without_the_secrets_in_etc() {
    let shell = Shell::start(Setup::default(), json!({}));
    assert_has(&shell.ok("mvn --version"), "Java version");
    assert_has(&shell.ok("fc-match --format '%{file}' sans-serif 2>&1"), "/usr/share/fonts/");
    let page = "chromium --headless --disable-gpu --dump-dom 'data:text/html,<script>document.write(6*7)</script>'";
    assert_has(&shell.ok(page), "42");
    let shown = shell.ok("find /etc");
    for private in ["shadow", "settings.xml", "apikeys", "jmxremote", "net.properties", "gitconfig"]
    {
        assert!(!shown.contains(private), "{private} is in {shown}");
    }
}

#[test]
fn a_commit_has_the_owners_name_and_their_address_for_that_folder() {
    let shell = Shell::start(Setup::default(), json!({}));
    let place = &shell.gateway.place;
    let folders = ["notes", "work"].map(|name| place.folder(name));
    shell.reconfigure(json!({ "write": folders })).ok();
    let shell = Shell { agent: shell.gateway.agent("b", &[RUN]), ..shell };
    let commit = |folder: &std::path::Path| {
        let commit = "{ [ -d .git ] || git init -q; } && git commit -q --allow-empty -m a";
        format!("cd '{}' && {commit} && git log -1 --format='%an <%ae>'", folder.display())
    };
    shell.fails(&commit(&folders[1]), "auto-detection is disabled");

    let place = &shell.gateway.place;
    let settings = "[user]\nname = \"Zoë \\\"Z\\\" Roy\"\nemail = zoe@example.com\n\
                    [github]\ntoken = hush\n[includeIf \"gitdir:work/\"]\npath = .at-work\n";
    place.write("home/.gitconfig", settings);
    place.write("home/.at-work", "[user]\nemail = roy@example.org\n");
    shell.gateway.owner().post("/sources/shell/restart", json!({})).ok();
    assert_eq!(shell.ok(&commit(&folders[0])), "Zoë \"Z\" Roy <zoe@example.com>\n");
    assert_eq!(shell.ok(&commit(&folders[1])), "Zoë \"Z\" Roy <roy@example.org>\n");
    assert!(!shell.ok("git config --list").contains("hush"));
}
