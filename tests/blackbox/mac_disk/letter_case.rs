//! A file system that ignores letter case and Unicode form.

use super::*;

const NOTES: [(&str, &str); 4] = [
    ("Projects/Plan.md", "plan"),
    ("Projects/Cafe\u{301}.md", "menu"),
    ("Private/Diary.md", "diary"),
    ("Home.md", "[[Projects/Plan]]"),
];

fn names(disk: &MacDisk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(disk.file(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn replies_cards_the_audit_and_the_history_have_the_name_on_disk() {
    MacDisk::with(&NOTES, |disk, gateway| {
        let (agent, owner) = (agent(gateway, json!({ "standing": [VAULT_READ] })), gateway.owner());
        for (typed, on_disk) in
            [("projects/PLAN.md", NOTES[0].0), ("Projects/caf\u{e9}.md", NOTES[1].0)]
        {
            assert_eq!(read(&agent, typed).output()["relativePath"], on_disk);
        }
        let edit = json!({ "path": "PROJECTS/plan.md", "old": "plan", "new": "done" });
        let pending = agent.invoke(EDIT, edit).pending();
        let card = owner.previewed(&pending).to_string();
        assert!(card.contains("Projects/Plan.md") && !card.contains("through a link"), "{card}");
        owner.approve(&pending);
        owner.outcome(&pending);
        assert_eq!(disk.text("Projects/Plan.md"), "done");
        let changes = owner.get("/changes").text;
        assert!(changes.contains("Projects/Plan.md") && !changes.contains("PROJECTS"), "{changes}");
        let audit = owner.audit(&format!("capability={EDIT}")).to_string();
        assert!(audit.contains("Projects/Plan.md"), "{audit}");
    });
}

#[test]
fn limits_and_exclusions_hold_for_the_name_on_disk() {
    MacDisk::with(&NOTES, |_, gateway| {
        let limit = json!({ "pathPrefix": { "field": "path", "allow": ["Projects", "home.md"] } });
        let limited = agent(gateway, json!({ "constraints": { VAULT_READ: limit } }));
        read(&limited, "Projects/plan.md").ok();
        read(&limited, "home.md").failed("path_confinement");

        let kept =
            agent(gateway, json!({ "agentId": "b", "exclude": { "obsidian": ["private"] } }));
        for path in ["Private/Diary.md", "PRIVATE/diary.md", "pRivate"] {
            let message = read(&kept, path).failed("not_found")["message"].take();
            assert_eq!(message, format!("`{path}` does not exist."));
        }
    });
}

#[test]
fn a_rename_of_case_alone_is_made_and_undone() {
    MacDisk::with(&NOTES, |disk, gateway| {
        let agent = agent(gateway, json!({}));
        for (from, to, folder, name) in [
            ("Projects/Plan.md", "Projects/PLAN.md", "Projects", "PLAN.md"),
            ("Projects", "projects", "", "projects"),
        ] {
            let before = names(disk, folder);
            let moved = agent.invoke(MOVE, json!({ "from": from, "to": to })).ok();
            let after = names(disk, folder);
            assert!(after.contains(&name.into()) && after.len() == before.len(), "{after:?}");
            let listed = gateway.owner().get("/changes").ok()["changes"][0]["files"].take();
            assert_eq!(listed.find("path", from)["to"], to);
            undo(gateway, &moved["auditId"]);
            assert!(!gateway.owner().get("/changes").ok().to_string().contains("plexus-renaming"));
            assert_eq!((names(disk, folder), disk.text("Home.md")), (before, NOTES[3].1.into()));
        }
        agent
            .invoke(MOVE, json!({ "from": "Home.md", "to": "projects/plan.md" }))
            .failed("already_exists");
    });
}

#[test]
fn an_exclusion_holds_in_a_source_that_spells_the_same_folder_otherwise() {
    MacDisk::with(&[("Private/Diary.md", "diary"), ("Plan.md", "plan")], |disk, gateway| {
        let route = json!({ "path": disk.place.path("mount/vAULT") });
        let source = json!({ "id": "more", "kind": "workspace-dir", "route": route });
        gateway.owner().post("/sources", source).ok();
        let capabilities = [VAULT_READ, "more.read"];
        let exclude = json!({ "obsidian": ["Private"] });
        let more = json!({ "capabilities": capabilities, "standing": [], "exclude": exclude });
        let agent = agent(gateway, more);
        agent.invoke("more.read", json!({ "path": "Plan.md" })).output();
        agent.invoke("more.read", json!({ "path": "Private/Diary.md" })).failed("not_found");
    });
}
