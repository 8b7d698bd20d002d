//! Two vaults that differ only in what is excluded answer every call alike.

use std::os::unix::fs::symlink;

use super::*;
use crate::obsidian_rest::plugin::Plugin;

const PAIRS: u64 = 6;
const CALLS: usize = 500;

const EXCLUDED: [&str; 4] = ["diary/", "Work/Cafe\u{301}", "Work/pay.md", "#Secret"];
const OPEN_FOLDERS: [&str; 5] = ["", "Work/", "Diary2/", "Work/Diary/", "Work/Deep/Er/"];
const HIDDEN_FOLDERS: [&str; 4] = ["Diary/", "DIARY/2026/", "Work/Caf\u{e9}/", "Work/Caf\u{e9}/x/"];
const NOTES: [&str; 6] = ["a.md", "b.md", "Plum.md", "pay.md", "fig.txt", "n\u{e9}e.md"];
/// These exist only with the tag, so a write onto one is a write onto an excluded name.
const TAGGED_NOTES: [&str; 3] = ["t.md", "plum secret.md", "u\u{308}.md"];
const LINKS: [&str; 3] = ["link", "link.md", "Work/link.md"];
const WORDS: [&str; 8] = ["plum", "fig", "diary", "secret", "#secrets", "`#secret`", "md", "\n"];
const TAGS: [&[u8]; 5] = [
    b" #secret",
    b" #SECRET/very",
    b"---\ntags: [secret]\n---\n",
    b"---\ntags: [open\n---\n",
    b" caf\xe9",
];

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn text(&mut self) -> String {
        Vec::from_iter((0..6).map(|_| self.pick(&WORDS))).join(" ")
    }

    /// Of anything, in some spelling.
    fn path(&mut self) -> String {
        let folder = self.pick(&[&OPEN_FOLDERS[..], &HIDDEN_FOLDERS, &["link/", "Only/"]].concat());
        let name =
            self.pick(&[&NOTES[..], &TAGGED_NOTES, &["", "", "", "link.md", "t.md/x"]].concat());
        let path = format!("{folder}{name}");
        match self.below(8) {
            0 => path.to_lowercase(),
            1 => path.replace('\u{e9}', "e\u{301}").replace("u\u{308}", "\u{fc}"),
            2 => format!("./{}", path.replace('/', "//")),
            _ => path,
        }
    }
}

/// One vault, as a vault, as a folder and through the plugin.
struct Twin {
    agent: Agent,
    gateway: Gateway,
    plugin: Plugin,
}

impl Twin {
    fn new(mut shared: Dice, mut own: Dice) -> Self {
        let (gateway, plugin) =
            (Setup::default().variable("PLEXUS_RATE_LIMIT", "0").start(), Plugin::start());
        let put = |path: String, bytes: &[u8]| {
            gateway.place.write(&format!("vault/{path}"), bytes);
            plugin.put(&path, bytes);
        };
        for folder in OPEN_FOLDERS.iter().chain(&["Only/"]) {
            gateway.place.folder(&format!("vault/{folder}"));
        }
        for _ in 0..15 {
            let path = format!("{}{}", shared.pick(&OPEN_FOLDERS), shared.pick(&NOTES));
            put(path.replace("Work/pay.md", "Work/a.md"), shared.text().as_bytes());
        }
        for link in LINKS {
            let target = gateway.place.path("vault").join(shared.path());
            symlink(target, gateway.place.path(&format!("vault/{link}"))).unwrap();
        }
        for _ in 0..own.below(12) {
            put(
                format!("{}{}", own.pick(&HIDDEN_FOLDERS), own.pick(&NOTES)),
                own.text().as_bytes(),
            );
            let folder = own.pick(&[&OPEN_FOLDERS[..], &["Only/"]].concat());
            let tagged = [own.pick(&TAGS), b" ", own.text().as_bytes()].concat();
            put(format!("{folder}{}", own.pick(&TAGGED_NOTES)), &tagged);
        }
        if own.below(2) == 0 {
            put("Work/pay.md".into(), own.text().as_bytes());
        }
        add_folder(&gateway, "dir", "vault");
        plugin.add_to(&gateway, "rest");
        Self { agent: excluding(&gateway, &CAPABILITIES, &EXCLUDED), gateway, plugin }
    }

    /// The reply without its id and its dates.
    fn call(&self, capability: &str, input: &Value) -> Value {
        let Reply { status, mut body, .. } = self.agent.invoke(capability, input.clone());
        body["output"].as_object_mut().and_then(|output| output.remove("modifiedAt"));
        let entries = body.pointer_mut("/output/entries").and_then(Value::as_array_mut);
        entries.into_iter().flatten().for_each(|entry| entry["modifiedAt"] = Value::Null);
        json!([status, body["output"], body["error"]])
    }
}

const CAPABILITIES: [&str; 10] = [
    VAULT_READ,
    VAULT_SEARCH,
    "dir.list",
    "dir.read",
    "dir.write",
    "rest.vault.list",
    "rest.vault.read",
    "rest.vault.search",
    "rest.vault.write",
    "rest.vault.append",
];

#[test]
fn vaults_that_differ_only_in_what_is_excluded_give_the_same_replies() {
    let mut succeeded = 0;
    for seed in 0..PAIRS {
        let twins = [1, 2].map(|own| Twin::new(Dice(seed), Dice(1000 * own + seed)));
        let mut dice = Dice(5000 + seed);
        for _ in 0..CALLS {
            let (capability, path) = (dice.pick(&CAPABILITIES), dice.path());
            let input = match capability.rsplit('.').next().unwrap() {
                "search" => json!({ "query": dice.pick(&WORDS[..7]), "limit": 1 + dice.below(20) }),
                "write" | "append" if may_be_tagged(&twins[0], &path) => continue,
                "write" | "append" => file(&path, &dice.text()),
                _ => json!({ "path": path }),
            };
            let [one, other] = twins.each_ref().map(|twin| twin.call(capability, &input));
            assert_eq!(one, other, "seed {seed}: {capability} {input}");
            succeeded += usize::from(one[2].is_null());
        }
        let differs = |path: &String| twins[0].plugin.note(path) != twins[1].plugin.note(path);
        let hidden =
            HIDDEN_FOLDERS.iter().flat_map(|folder| NOTES.map(|name| format!("{folder}{name}")));
        assert!(Vec::from_iter(hidden).iter().any(differs), "seed {seed} made equal vaults");
    }
    assert!(succeeded > 900, "only {succeeded} calls succeeded");
}

fn may_be_tagged(twin: &Twin, path: &str) -> bool {
    let linked = LINKS.iter().filter(|_| path.contains("link"));
    let targets = linked.map(|link| twin.gateway.place.path(&format!("vault/{link}")).read_link());
    let mut all = targets.map(|it| it.unwrap().display().to_string()).chain([path.to_owned()]);
    all.any(|path| TAGGED_NOTES.iter().chain(&["\u{fc}.md"]).any(|name| path.contains(name)))
}
