//! A home that outlasts a run, with whatever the program left in it.

use super::*;

fn fenced(owner: &TestHome, script: &str) -> Jail {
    let jail = Jail { network: JailNetwork::Fenced(Default::default()), ..owner.shell(script) };
    jail.with_git_identity(&JailConfig::of(&owner.host))
}

#[test]
fn a_folder_or_symlink_under_a_name_of_ours_stops_nothing_and_is_not_followed() {
    let owner = TestHome::new();
    let names = [".plexus-proxy.cjs", ".plexus-gitconfig"].map(|it| format!("../scratch/{it}"));
    let prepare = || {
        owner.command(&fenced(&owner, "")).unwrap();
        for name in &names {
            assert!(owner.at(name).symlink_metadata().unwrap().is_file(), "{name}");
            fs::remove_file(owner.at(name)).unwrap();
        }
    };
    owner.link("../scratch/.gitconfig", owner.at("absent"));
    names.iter().for_each(|name| drop(owner.put(&format!("{name}/inner"), "")));
    prepare();
    names.iter().for_each(|name| drop(owner.link(name, owner.at("diary"))));
    prepare();
    assert!(text(owner.at("diary")) == "private" && !owner.at("absent").exists());
}

#[test]
fn its_own_settings_for_git_last_beside_the_owners_name() {
    let owner = TestHome::new();
    owner.put(".gitconfig", "[user]\nname = Zoe\n");
    let run = |script| owner.output(&Jail { network: JailNetwork::None, ..fenced(&owner, script) });
    assert_eq!(run("GIT_CONFIG_NOSYSTEM=1 git config user.name"), "Zoe\n");
    run("rm ~/.gitconfig; git config --global own.setting kept");
    assert_eq!(run("git config own.setting; git config user.name"), "kept\nZoe\n");
}
