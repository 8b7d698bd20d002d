//! `vault.links`, and `vault.read` by name and heading.

use super::*;

const PLAN: &str = "---\nup: \"[[Home]]\"\n---\n# Plan\n[[Budget|money]] ![[a.png]] [[Nowhere#x]] [[#Steps]]\n\
                    ## Steps\n[again](Budget.md) `[[Code]]` [[Secret]]\n### Later\nmore\n## End\n";

fn vault() -> Vault {
    Vault::of(&[
        ("Work/Plan.md", PLAN),
        ("Work/Budget.md", "First\nFrom the [[plan#Steps]], and [[Plan]] again."),
        ("Work/Secret.md", "[[Plan]] #secret"),
        ("Old/Deep/Plan.md", "The other plan"),
        ("Old/Deep/Notes.md", "[[Plan]] is the one beside me"),
        ("Home.md", "```\n[[Plan]]\n```"),
        ("Board.canvas", r#"{"nodes":[{"file":"Work/Plan.md"}]}"#),
        ("Files/a.png", "\0"),
        ("Gardeners aren’t idle.md", "true"),
    ])
}

fn links(agent: &Agent, path: &str) -> Value {
    agent.invoke(VAULT_LINKS, json!({ "path": path })).output()
}

fn read(agent: &Agent, path: &str) -> Reply {
    agent.invoke(VAULT_READ, json!({ "path": path }))
}

#[test]
fn a_note_has_outgoing_links_backlinks_and_unresolved_ones() {
    let vault = vault();
    let found = links(&vault.agent, "Work/Plan.md");
    assert_eq!(
        paths(&found["outgoing"]),
        ["Home.md", "Work/Budget.md", "Files/a.png", "Work/Secret.md"]
    );
    assert_eq!(found["unresolved"], json!([{ "link": "Nowhere", "line": 5 }]));
    assert_eq!(paths(&found["backlinks"]), ["Board.canvas", "Work/Budget.md", "Work/Secret.md"]);
    assert_eq!(found["backlinks"][1]["line"], 2);
    assert_eq!(found["backlinks"][1]["snippet"], "From the [[plan#Steps]], and [[Plan]] again.");
    assert_eq!(links(&vault.agent, "[[Plan]]"), found);
    assert_eq!(paths(&links(&vault.agent, "![[a.png]]")["backlinks"]), ["Work/Plan.md"]);

    vault.write("Home.md", "[[Work/Plan]]");
    assert_eq!(links(&vault.agent, "Work/Plan.md")["backlinks"][1]["relativePath"], "Home.md");
    vault.agent.invoke(VAULT_LINKS, json!({ "path": "Absent.md" })).failed("not_found");
}

#[test]
fn a_link_to_a_hidden_note_leads_nowhere() {
    let vault = vault();
    let kept = vault.agent_excluding(&["#secret", "Files"]);
    let found = links(&kept, "Work/Plan.md");
    assert_eq!(found["unresolved"].column("link"), ["a.png", "Nowhere", "Secret"]);
    assert_eq!(paths(&found["backlinks"]), ["Board.canvas", "Work/Budget.md"]);
    let missing = |name| read(&kept, name).failed("not_found")["message"].text().replace(name, "");
    assert_eq!(missing("[[Secret]]"), missing("[[Absent]]"));

    let limited = vault.agent_within("Old");
    assert_eq!(read(&limited, "[[Plan]]").output()["relativePath"], "Old/Deep/Plan.md");
    read(&limited, "[[Budget]]").failed("not_found");
    assert_eq!(links(&limited, "[[Notes]]")["outgoing"][0]["relativePath"], "Old/Deep/Plan.md");
    assert_eq!(limited.invoke(VAULT_LINKS, json!({ "path": "Work/Plan.md" })).body["ok"], false);
    vault.write("[[Budget]]", "a file of that name, outside the limit");
    read(&limited, "[[Budget]]").failed("not_found");
}

#[test]
fn a_note_is_read_by_its_link_and_a_section_by_its_heading() {
    let vault = vault();
    let whole = read(&vault.agent, "[[plan|the plan]]").output();
    assert_eq!((whole["relativePath"].text(), whole["content"].text()), ("Work/Plan.md", PLAN));
    assert_eq!(read(&vault.agent, "[[Deep/Plan]]").output()["content"], "The other plan");
    assert_eq!(read(&vault.agent, "[[Gardeners aren't idle]]").output()["content"], "true");

    let section = read(&vault.agent, "[[Plan#steps]]").output();
    assert_eq!(
        section["content"],
        PLAN[PLAN.find("## Steps").unwrap()..PLAN.find("## End").unwrap()]
    );
    assert_eq!((&section["startLine"], &section["totalLines"]), (&json!(6), &json!(10)));
    let under = |heading| json!({ "path": "Work/Plan.md", "heading": heading });
    assert_eq!(vault.agent.invoke(VAULT_READ, under("## Steps")).output(), section);
    let error = vault.agent.invoke(VAULT_READ, under("Stops")).failed("no_match");
    error["message"].assert_mentions("# Plan\n## Steps\n### Later\n## End");
}

#[test]
fn a_section_is_no_read_of_the_whole_note() {
    let vault = vault();
    let route = json!({ "path": vault.gateway.place.path("vault") });
    let source = json!({ "id": "dir", "kind": "workspace-dir", "route": route });
    vault.gateway.owner().post("/sources", source).ok();
    let agent = vault.gateway.trusted_agent("w", &[VAULT_READ, "dir.write"]);
    read(&agent, "[[Plan#Steps]]").output();
    agent.invoke("dir.write", file("Work/Plan.md", "## Steps")).failed("partial_read");
    read(&agent, "[[Plan]]").output();
    agent.invoke("dir.write", file("Work/Plan.md", "## Steps")).output();
}
