//! Time grows no faster than the text, and no repetition overflows the stack. Input: a parser's
//! name ¦ start ¦ a piece to repeat ¦ middle ¦ another piece to repeat ¦ end.

use std::time::Duration;

use plexus_kit::{exclude::tags, fold::fold};
use plexus_markdown::{
    append::append,
    daily::DailySettings,
    headings,
    links::{find_links, link_keys},
    properties::located,
    replace::replace,
};
use rustix::time::{ClockId, clock_gettime};

use crate::{challenge::challenge_parameter, domains::DomainFilter, words::Words};

/// Each is four times the one before.
const SIZES: [usize; 5] = [2 << 10, 8 << 10, 32 << 10, 128 << 10, 512 << 10];
const TOO_LONG: Duration = Duration::from_secs(1);

pub fn check(bytes: &[u8]) {
    let Some([name, start, first, middle, second, end]) = super::texts(bytes) else { return };
    let parse: fn(&str) = match name {
        "append" => |note| _ = append(note, "a", Some("a#b"), true),
        "challenge" => |header| _ = challenge_parameter(header, "scope"),
        "domain" => |address| _ = DomainFilter(&["a.example".into()]).hides(address),
        "import" => super::imports::import,
        "keys" => |note| _ = link_keys("a.md", note),
        "links" => |note| _ = find_links("a.md", note),
        "properties" => |note| _ = located(note),
        "replace" => |note| _ = replace(note, "a\u{2019}", "b", true, usize::MAX),
        "section" => |note| _ = ["a#a#b", "^a"].map(|name| headings::section(note, name)),
        "tags" => |note| _ = tags::of(note),
        "template" => |note| {
            DailySettings::default().fill_template(note, &"2026-03-06[UTC]".parse().unwrap());
        },
        "words" => |note| _ = Words::of(&fold(note)),
        _ => return,
    };
    let mut before = Duration::ZERO;
    for size in SIZES {
        let count = size / (first.len() + second.len()).max(1);
        let text = [start, &first.repeat(count), middle, &second.repeat(count), end].concat();
        let started = processor_time();
        parse(&text);
        let took = processor_time() - started;
        // Linear work takes four times as long, and quadratic work sixteen.
        if took < before * 7 {
            return;
        }
        assert!(took < TOO_LONG, "{size} bytes took {took:?}, and a quarter of them {before:?}");
        before = took;
    }
}

/// Unlike the time of day, it does not depend on what else runs.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}
