//! A vault with hidden notes answers exactly as one without them, even in the order of hits.

use fastrand::Rng;

use super::*;

const WORDS: [&str; 12] = [
    "plum",
    "plums",
    "fig",
    "kiwi",
    "und",
    "die",
    "Katzen",
    "katze",
    "[[a]]",
    "[[b]]",
    "[[Diary/c]]",
    "#pie",
];
const NAMES: [&str; 5] = ["a", "b", "c", "plum", "fig"];

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

fn words(rng: &mut Rng, most: usize) -> String {
    Vec::from_iter((0..rng.usize(1..=most)).map(|_| pick(rng, &WORDS))).join(" ")
}

fn twin(seed: u64, has_hidden: bool) -> (Agent, Vault) {
    let (vault, mut rng) = (
        Vault::started(Setup::default().variable("PLEXUS_RATE_LIMIT", "0"), &[]),
        Rng::with_seed(seed),
    );
    vault.gateway.place.folder("vault/Diary");
    for day in 10..22 {
        let path =
            format!("{}/{}.md", pick(&mut rng, &["Work", "Work/Old"]), pick(&mut rng, &NAMES));
        vault.write(&path, format!("---\nrating: {}\n---\n{}", day % 4, words(&mut rng, 12)));
        vault.date(&path, &format!("2026-03-{day}T00:00Z"));
    }
    for name in NAMES.iter().filter(|_| has_hidden) {
        vault.write(
            &format!("Diary/{name}.md"),
            format!("---\nmood: 1\n---\n{} #cake", words(&mut rng, 90)),
        );
        vault.write(&format!("{name}.md"), format!("{} #secret", words(&mut rng, 90)));
        vault.write(&format!("Work/{name} 2.md"), "---\nrating: [\n---\nplum [[a]]");
        vault.write(&format!("Work/{name} 3.md"), b"plum [[a]] caf\xe9");
    }
    (vault.agent_excluding(&["Diary", "#secret"]), vault)
}

#[test]
fn hidden_notes_change_no_reply() {
    let mut with_hits = 0;
    for seed in 0..4 {
        let (twins, mut rng) =
            ([false, true].map(|has_hidden| twin(seed, has_hidden)), Rng::with_seed(seed));
        for _ in 0..150 {
            let link = format!("[[{}]]", pick(&mut rng, &NAMES));
            let (capability, input) = match rng.u8(..8) {
                0 => (VAULT_LINKS, json!({ "path": link })),
                1 => (VAULT_READ, json!({ "path": link })),
                2 => (VAULT_FIND, json!({ "tag": pick(&mut rng, &["pie", "cake", "secret"]) })),
                3 => (VAULT_FIND, json!({ "property": pick(&mut rng, &["rating > 1", "mood"]) })),
                _ => (VAULT_FIND, json!({ "query": words(&mut rng, 4), "limit": rng.u8(1..9) })),
            };
            let [one, other] = twins.each_ref().map(|(agent, _)| {
                let body = agent.invoke(capability, input.clone()).body;
                json!([body["output"], body["error"]])
            });
            assert_eq!(one, other, "seed {seed}: {capability} {input}");
            with_hits += usize::from(one[0]["hits"][1].is_object());
        }
    }
    assert!(with_hits > 200, "only {with_hits} calls had several hits");
}
