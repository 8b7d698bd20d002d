//! Browsers that differ only in excluded domains must give the same replies to every call.

use std::cell::Cell;

use fastrand::Rng;
use plexus_kit::prelude::*;
use plexus_protocol::call::{Call, RunningSource};

use super::KINDS;

thread_local! {
    /// Takes the place of the sample data in the next fake that this thread opens.
    pub static NEXT_FIXTURE: Cell<Option<String>> = const { Cell::new(None) };
}

const EXCLUDED: &str = "bank.example";
const VISIBLE: [&str; 3] = ["https://a.test", "https://mybank.example", "http://bank.example.org"];
const HIDDEN: [&str; 4] = [
    "https://bank.example",
    "http://me:pw@WWW.Bank.Example:8080",
    "https://bank.example.",
    "view-source:https://bank.example",
];
const WORDS: [&str; 5] = ["plan", "bank", "loan", "example", "茶"];

/// A row that serves as a tab, a bookmark or a visit.
fn page(rng: &mut Rng, sites: &[&str]) -> Value {
    let url = format!("{}/{}", rng.choice(sites).unwrap(), rng.choice(WORDS).unwrap());
    let at = format!("2026-01-{:02}T10:00:00Z", rng.u8(1..29));
    json!({ "url": url, "title": rng.choice(WORDS), "folder": rng.choice(WORDS), "at": at })
}

fn browser(shared: &mut Rng, private: &mut Rng) -> Value {
    let mut windows = vec![Vec::new(); 3];
    for window in &mut windows {
        window.extend((0..shared.u8(1..5)).map(|_| page(shared, &VISIBLE)));
    }
    for _ in 0..private.u8(..3) {
        windows.insert(private.usize(..=windows.len()), vec![page(private, &HIDDEN)]);
    }
    let mut pages = Vec::new();
    for (mut window, number) in windows.into_iter().zip(1..) {
        for _ in 0..private.u8(..3) {
            window.insert(private.usize(..=window.len()), page(private, &HIDDEN));
        }
        window.iter_mut().for_each(|tab| tab["window"] = json!(number));
        pages.extend(window);
    }
    json!({ "tabs": pages, "bookmarks": pages, "visits": pages })
}

fn open(seed: u64, private_seed: u64) -> Box<dyn RunningSource> {
    let (mut shared, mut private) = (Rng::with_seed(seed), Rng::with_seed(private_seed));
    let [safari, chrome] = [(); 2].map(|()| browser(&mut shared, &mut private));
    NEXT_FIXTURE.set(Some(json!({ "safari": safari, "chrome": chrome }).to_string()));
    let (kind, scratch, launcher) = Default::default();
    let config = json!({ "fake": true, "zone": "UTC" });
    (KINDS[0].open)(&SourceInit { kind, config, scratch, launcher }).unwrap()
}

fn any_call(rng: &mut Rng) -> Call {
    let mut input = json!({ "query": rng.choice(WORDS), "limit": rng.u8(1..15) });
    let capability = rng.choice(["tabs.list", "bookmarks.search", "history.search"]).unwrap();
    match capability {
        "tabs.list" => input = json!({}),
        "history.search" => input["start"] = format!("2026-01-{:02}", rng.u8(1..20)).into(),
        _ => {}
    }
    Call::new(capability, "", Json::from(&input))
}

#[test]
fn excluded_domains_change_no_reply() {
    let mut exposed = 0;
    for seed in 0..25 {
        let (worlds, mut rng) =
            ([1000, 2000].map(|offset| open(seed, seed + offset)), Rng::with_seed(seed));
        let replies = |call: &Call| {
            worlds.each_ref().map(|world| {
                let output = world.call(call, &Cancel::default()).unwrap();
                (output.value.parse::<Value>().unwrap(), output.seen)
            })
        };
        for _ in 0..80 {
            let mut call = any_call(&mut rng);
            let [one, other] = replies(&call);
            exposed += usize::from(one != other);
            call.bounds.exclusions.domains = vec![EXCLUDED.into()];
            let [one, other] = replies(&call);
            assert_eq!(one, other, "seed {seed}: {}", call.capability);
        }
    }
    assert!(exposed > 1000, "only {exposed} calls would have shown the difference");
}
