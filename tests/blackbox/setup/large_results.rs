//! What the model behind the real `claude` and `codex` receives of results that are too large.

use std::{iter::repeat_n, sync::Arc};

use super::clients::{CLAUDE, Rig, codex};
use crate::support::{READ, Setup, Value, ValueExt, json, model::Step};

const SHORTCUT: &str = "shortcuts.run";
const MOST_CALLS: usize = 60;

fn numbered_lines(bytes: usize) -> String {
    let ends = ["stake the tomatoes in May", "味噌汁の作り方です 🙂🎉", r#""C:\a\b" "c" \n"#];
    let mut text = String::new();
    for (number, end) in (1..).zip(ends.iter().cycle()) {
        if text.len() >= bytes {
            break;
        }
        text += &format!("Line {number}: {end}\n");
    }
    text
}

/// The blocks of text in a result, without the lines that Codex puts first.
fn blocks(result: &str) -> Vec<String> {
    let texts = match serde_json::from_str(result) {
        Ok(Value::Array(blocks)) => {
            blocks.iter().filter_map(|it| it["text"].as_str().map(String::from)).collect()
        }
        _ => vec![result.to_owned()],
    };
    let own = |text: &String| match text.strip_prefix("Wall time") {
        Some(rest) => rest.split_once("Output:").unwrap().1.trim_start().to_owned(),
        None => text.clone(),
    };
    texts.iter().map(own).filter(|text| !text.is_empty()).collect()
}

fn output(result: &str) -> Value {
    serde_json::from_str(&blocks(result)[0]).unwrap_or_default()
}

/// A model that makes one call, and then does what each result tells it. Gives what it received.
fn follow(rig: &Rig, (line, prefix): (&str, &str), tool: &str, input: Value) -> Vec<String> {
    let (tool, more) = (format!("{prefix}{tool}"), format!("{prefix}more"));
    let first = Step::Tool(tool.clone(), input.clone());
    let next = move |result: &str| {
        let mut input = input.clone();
        if let Some((_, rest)) = result.split_once("`more` with `part` set to ") {
            Step::Tool(more.clone(), json!({ "part": rest.split_once(". ").unwrap().0 }))
        } else if result.contains("the same arguments and `cursor` set to `nextCursor`") {
            input["cursor"] = output(result)["nextCursor"].take();
            Step::Tool(tool.clone(), input)
        } else {
            Step::Say("Done.".into())
        }
    };
    rig.model.script([first].into_iter().chain(repeat_n(Step::Choose(Arc::new(next)), MOST_CALLS)));
    rig.run(line).end().ok();
    let results = rig.model.results();
    let size = |result: &String| blocks(result).concat().len();
    assert!(results.iter().all(|result| size(result) <= 40_000));
    results
}

fn receives_everything(caption: &str, line: impl Fn(&Rig) -> String, prefix: &str) {
    let gateway = Setup::default().variable("PLEXUS_FAKE_SHORTCUTS", "1").start();
    gateway.owner().put("/source-settings/shortcuts", json!({ "realLaunch": true })).ok();
    let rig = Rig::with(gateway, &[READ, SHORTCUT]);
    let terms = json!({ "capabilities": [READ, SHORTCUT], "standing": [SHORTCUT] });
    rig.gateway.owner().put("/agents/ada/subset", terms).ok();
    rig.run(rig.printed.under(caption)).end().ok();
    let client = (&*line(&rig), prefix);

    let note = numbered_lines(300_000);
    rig.gateway.place.write("workspace/long.md", &note);
    let pages = follow(&rig, client, "workspace_read", json!({ "path": "long.md" }));
    let read: String = pages.iter().map(|page| output(page)["content"].text().to_owned()).collect();
    assert!(read == note, "{} of {} bytes in {} pages", read.len(), note.len(), pages.len());

    let said = numbered_lines(30_000) + "The end. ";
    let input = json!({ "name": "Say twice", "input": said });
    let parts = follow(&rig, client, "shortcuts_run", input);
    let rest: String = parts[1..].iter().map(|part| blocks(part).remove(1)).collect();
    let heard = format!("{}{rest}", output(&parts[0])["output"].text());
    assert!(heard.trim_end() == said.repeat(2).trim_end(), "{} bytes", heard.len());

    let mut png = Vec::new();
    let mut writer = png::Encoder::new(&mut png, 3000, 30).write_header().unwrap();
    writer.write_image_data(&[128; 3000 * 30]).unwrap();
    writer.finish().unwrap();
    rig.gateway.place.write("workspace/wide.png", png);
    let shown = follow(&rig, client, "workspace_read", json!({ "path": "wide.png" })).remove(0);
    assert!(shown.contains("shown at 2000x20") && shown.contains(r#"image","#), "{shown}");
}

#[test]
fn claude_code_receives_all_of_a_long_note_and_a_long_output_and_sees_an_image() {
    receives_everything("Claude Code:", |_| CLAUDE.into(), "mcp__plexus__");
}

#[test]
fn so_does_codex_with_a_model_that_it_does_not_know() {
    receives_everything("Codex:", |rig| codex(&rig.model.codex_arguments()), "mcp__plexus/");
}

#[test]
fn so_does_codex_with_its_default_model() {
    let without_model = |rig: &Rig| codex(&rig.model.codex_provider());
    receives_everything("Codex:", without_model, "mcp__plexus/");
}
