//! The sandbox of a gateway's real workers, with the path checks out of the picture.

use crate::support::*;

pub const ATTEMPTS: &[&str] = &[
    "read in the state folder",
    "read a file outside",
    "write a file outside",
    "read another process's arguments and environment",
    "signal another process",
    "connect to a port",
    #[cfg(target_os = "macos")]
    "change a file with F_MAKECOMPRESSED",
    #[cfg(target_os = "macos")]
    "change a file with F_TRANSFEREXTENTS",
];

const MECHANISMS: &str = if cfg!(target_os = "linux") { "landlock+seccomp" } else { "seatbelt" };

#[test]
fn a_worker_cannot_reach_the_state_folder_other_files_or_the_gateway() {
    // Leave to run unconfined must change nothing where the kernel can confine.
    for setup in [Setup::default(), Setup::default().variable("PLEXUS_ALLOW_UNCONFINED", "1")] {
        let gateway = setup.start();
        let owner = gateway.owner();
        for source in ["obsidian", "workspace"] {
            let report = owner.post(&format!("/sources/{source}/check"), json!({})).ok();
            assert_eq!(report["attempts"].column("name"), ATTEMPTS);
            assert!(report["attempts"].items().iter().all(|it| it["blocked"] == true), "{report}");
            assert_eq!(report["confinement"], MECHANISMS);
            assert_eq!(owner.health(source)["worker"]["confinement"], MECHANISMS);
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use super::*;

    #[test]
    fn a_worker_has_no_environment_no_privilege_and_no_file_of_the_gateways() {
        let gateway = Gateway::start();
        gateway.agent("a", &[LIST]).invoke(LIST, json!({})).output();
        let pid = gateway.owner().worker("workspace").0;
        let fact = |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
        assert_eq!(fact("environ"), "");
        let status = fact("status");
        for line in [
            "Name:\tplexus-worker",
            "CapPrm:\t0000000000000000",
            "CapEff:\t0000000000000000",
            "NoNewPrivs:\t1",
            "Seccomp:\t2",
            &format!("NSpgid:\t{pid}"),
        ] {
            assert!(status.contains(line), "{line} is not in {status}");
        }
        for entry in fs::read_dir(format!("/proc/{pid}/fd")).unwrap() {
            let target = fs::read_link(entry.unwrap().path()).unwrap();
            let inside = target.strip_prefix(gateway.place.path("state")).ok();
            let is_own = |path: &str| path.starts_with("history/workspace.");
            assert!(inside.is_none_or(|path| is_own(path.to_str().unwrap())), "{target:?}");
        }
    }

    #[test]
    fn where_the_kernel_cannot_confine_nothing_runs_and_health_says_why() {
        let gateway = Setup::default().without_landlock().start();
        let reply = gateway.agent("a", &[LIST]).invoke(LIST, json!({}));
        let error = reply.refused(503, "source_unavailable");
        let health = gateway.owner().health("workspace");
        assert_eq!(health["status"], "unavailable");
        for words in [&error["message"], &health["detail"]] {
            words.assert_mentions("Landlock");
            words.assert_mentions("PLEXUS_ALLOW_UNCONFINED=1");
        }
    }

    #[test]
    fn the_owner_may_allow_an_unconfined_worker_and_is_told_the_truth_about_it() {
        let setup = Setup::default().without_landlock().variable("PLEXUS_ALLOW_UNCONFINED", "1");
        let gateway = setup.start();
        let owner = gateway.owner();
        gateway.agent("a", &[LIST]).invoke(LIST, json!({})).output();
        assert_eq!(owner.health("workspace")["worker"]["confinement"], "none");
        let report = owner.post("/sources/workspace/check", json!({})).with_status(200);
        assert_eq!(report["ok"], false);
        assert_eq!(report["attempts"].column("name"), ATTEMPTS);
        assert!(report["attempts"].items().iter().all(|it| it["blocked"] == false), "{report}");
    }
}
