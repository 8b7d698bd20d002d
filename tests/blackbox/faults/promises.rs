//! `tests/promises.md` names tests for each promise of `docs/security.md`. They must exist.

use std::fs;

use crate::support::in_repository;

fn read(relative: &str) -> String {
    let path = in_repository(relative);
    fs::read_to_string(path).unwrap_or_else(|cause| panic!("{relative}: {cause}"))
}

fn is_test_in(source: &str, name: &str) -> bool {
    let Some((before, _)) = source.split_once(&format!("fn {name}(")) else { return false };
    let before = before.trim_end_matches("async ").trim_end();
    ["#[test]", "#[tokio::test]", "in_each_mode! {"].iter().any(|mark| before.ends_with(mark))
}

#[test]
fn each_promise_names_tests_that_exist() {
    let (page, list) = (read("docs/security.md"), read("tests/promises.md"));
    let promises: Vec<_> = list.split("\n## ").skip(1).collect();
    assert_eq!(promises.len(), 10);
    for promise in promises {
        let (number, title) = promise.lines().next().unwrap().split_once(' ').unwrap();
        assert!(page.contains(&format!("\n{number} **{title}.**")), "not promised: {title}");
        // Each is a line such as: - [`name`](../path)
        let links: Vec<_> = promise.lines().filter_map(|line| line.strip_prefix("- [`")).collect();
        assert!(!links.is_empty(), "no test is named in: {promise}");
        for link in links {
            let (name, path) = link.trim_end_matches(')').split_once("`](../").unwrap();
            assert!(is_test_in(&read(path), name), "{path} has no test {name}");
        }
    }
}
