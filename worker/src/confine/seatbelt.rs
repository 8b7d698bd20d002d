//! Chooses the sections of `worker.sb` for one worker.

use std::path::{Path, PathBuf};

use plexus_protocol::{history::HISTORY_FOLDER, plan::EXPORTS_FOLDER, seatbelt::SeatbeltProfile};

use super::pinned_paths::PathAccess;

/// Rules match resolved paths only, so the caller resolves symlinks first.
pub fn profile(
    granted: &[(PathBuf, PathAccess)],
    state_folder: &Path,
    ports: &[u16],
) -> SeatbeltProfile {
    let mut profile = SeatbeltProfile::new(include_str!("worker.sb"));
    // The last matching rule wins, so the order is: paths outside the state folder, its denial,
    // and then an export folder or a history inside it.
    let own = [EXPORTS_FOLDER, HISTORY_FOLDER].map(|name| state_folder.join(name));
    let (inside, outside): (Vec<_>, Vec<_>) =
        granted.iter().partition(|(path, _)| own.iter().any(|folder| path.starts_with(folder)));
    let allow = |profile: &mut SeatbeltProfile, (path, access): &(PathBuf, PathAccess)| {
        profile.add_with(if *access == PathAccess::Write { "write" } else { "read" }, path);
    };
    outside.into_iter().for_each(|grant| allow(&mut profile, grant));
    profile.add_with("state-folder", state_folder);
    inside.into_iter().for_each(|grant| allow(&mut profile, grant));
    ports.iter().for_each(|port| profile.add_with("port", format!("localhost:{port}")));
    profile
}

#[cfg(test)]
mod tests {
    use plexus_protocol::seatbelt::DENIAL_TAG;

    use super::*;

    /// Without the tag, which every denial must have.
    fn rules(granted: &[(PathBuf, PathAccess)], ports: &[u16]) -> Vec<String> {
        let tag = format!(" (with message \"{DENIAL_TAG}\")");
        let rules = profile(granted, Path::new("/state"), ports).expanded();
        assert!(rules.iter().all(|rule| rule.starts_with("(deny") == rule.contains(&tag)));
        rules.iter().map(|rule| rule.replace(&tag, "")).collect()
    }

    #[test]
    fn grants_follow_the_denials_and_the_state_folder_is_denied_before_its_own_part() {
        let granted = [
            ("/state/history/a".into(), PathAccess::Write),
            ("/vault".into(), PathAccess::Read),
            ("/scratch".into(), PathAccess::Write),
        ];
        let rules = rules(&granted, &[27124]);
        assert_eq!(
            rules[rules.len() - 5..],
            [
                "(allow file-read* (subpath </vault>))",
                "(allow file-read* file-write* (subpath </scratch>))",
                "(deny file-read* file-write* (subpath </state>))",
                "(allow file-read* file-write* (subpath </state/history/a>))",
                "(allow network-outbound (remote tcp <localhost:27124>))",
            ]
        );
    }

    #[test]
    fn the_network_process_arguments_and_writes_by_fcntl_are_denied() {
        let rules = rules(&[], &[]);
        for (operation, rule) in [
            ("network", "(deny network*)"),
            ("sysctl", r#"(deny sysctl-read (sysctl-name-regex #"procargs"))"#),
            ("fcntl", "(deny system-fcntl (fcntl-command 80 110))"),
            ("clone", "(deny file-clone (vnode-type DIRECTORY))"),
            ("mount", "(deny file-mount file-unmount)"),
        ] {
            assert_eq!(Vec::from_iter(rules.iter().filter(|it| it.contains(operation))), [rule]);
        }
        assert!(rules.contains(&"(deny process-info-pidinfo)".into()));
    }

    #[test]
    fn a_folders_name_cannot_change_the_rules() {
        let text =
            |path: &str| profile(&[(path.into(), PathAccess::Read)], Path::new(path), &[]).text;
        assert_eq!(text("/a\"))\n(allow default) ;"), text("/plain"));
    }
}
