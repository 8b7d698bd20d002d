//! Running a test inside namespaces of its own.

use std::{env, process::Command, thread};

const INSIDE: &str = "PLEXUS_TEST_IN_NAMESPACE";

/// Runs the calling test again as the last arguments of `wrapper`, and returns true once that has
/// passed. Inside, it returns false.
pub fn rerun(wrapper: &mut Command) -> bool {
    if env::var_os(INSIDE).is_some() {
        return false;
    }
    wrapper.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    let run = wrapper.env(INSIDE, "1").output().expect("the tests need bubblewrap and unshare");
    let said = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(run.status.success() && said.contains(" 1 passed"), "{said}");
    true
}
