//! How well `vault.find` ranks, beside FTS5.
//!
//! `--cisi DIR` names a folder with CISI.ALL, CISI.QRY and CISI.REL. Each abstract becomes a note
//! with its title as the heading.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::json;

use crate::{
    ARGS, Result,
    client::{rows, text},
    fts5::Fts5,
    gateway::{FIND, Gateway},
    place::Place,
    report::{Figure::Score, Goal, beside, note},
};

const BETTER: Goal = Goal::Above(1.0);

struct Collection {
    /// By path.
    notes: BTreeMap<String, String>,
    questions: Vec<Question>,
}

struct Question {
    text: String,
    relevant: Vec<String>,
}

struct Quality {
    ndcg: f64,
    /// The share of the questions with a relevant note in the top three.
    top_three: f64,
}

pub fn run() -> Result {
    match &ARGS.cisi {
        Some(folder) => {
            let (own, baseline) = measure(&read_cisi(folder)?)?;
            beside("CISI, nDCG@10", Score(own.ndcg), Score(baseline.ndcg), BETTER);
        }
        None => println!("  CISI is not measured. Give its folder with --cisi."),
    }
    let own_set = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/benchmark/questions");
    for folder in [&own_set].into_iter().chain(&ARGS.questions) {
        let (own, baseline) = measure(&read_questions(folder)?)?;
        let name = folder.file_name().unwrap_or_default().display();
        beside(&format!("{name}, nDCG@10"), Score(own.ndcg), Score(baseline.ndcg), BETTER);
        beside(
            "  a right note in the top three",
            Score(own.top_three),
            Score(0.9),
            Goal::AtLeast(1.0),
        );
        note("  the same for FTS5", Score(baseline.top_three));
    }
    Ok(())
}

fn measure(Collection { notes, questions }: &Collection) -> Result<(Quality, Quality)> {
    let place = Place::new()?;
    let vault = place.path("vault");
    fs::remove_dir_all(vault.join("Inbox"))?;
    for (path, text) in notes {
        fs::create_dir_all(vault.join(path).parent().unwrap_or(&vault))?;
        fs::write(vault.join(path), text)?;
    }
    let mut labelled = questions.iter().flat_map(|question| &question.relevant);
    let unknown = labelled.find(|path| !notes.contains_key(*path));
    ensure!(
        unknown.is_none() && !questions.is_empty(),
        "the labels do not fit the notes: {unknown:?}"
    );

    let (gateway, baseline) = (Gateway::start(&place)?, Fts5::of(&vault)?);
    let agent = gateway.session(&gateway.enroll_with("asker", &[FIND], &[])?)?;
    let find = |question: &str| {
        let output = agent.invoke(FIND, json!({ "query": question }))?;
        rows(&output["hits"])?.iter().map(|hit| Ok(text(&hit["relativePath"])?.into())).collect()
    };
    Ok((quality(questions, find)?, quality(questions, |question| baseline.best(question))?))
}

fn quality(questions: &[Question], best: impl Fn(&str) -> Result<Vec<String>>) -> Result<Quality> {
    let gain = |rank: usize| (rank as f64 + 2.0).log2().recip();
    let (mut ndcg, mut top_three) = (0.0, 0.0);
    for Question { text, relevant } in questions {
        let found = best(text)?.into_iter().take(10).enumerate();
        let ranks =
            Vec::from_iter(found.filter(|(_, path)| relevant.contains(path)).map(|it| it.0));
        let ideal: f64 = (0..relevant.len().min(10)).map(gain).sum();
        ndcg += ranks.iter().copied().map(gain).sum::<f64>() / ideal;
        top_three += f64::from(ranks.first().is_some_and(|&rank| rank < 3));
    }
    let count = questions.len() as f64;
    Ok(Quality { ndcg: ndcg / count, top_three: top_three / count })
}

/// `tests/benchmark/questions/README.md` has the format.
fn read_questions(folder: &Path) -> Result<Collection> {
    let notes = format!("\n{}", fs::read_to_string(folder.join("notes.txt"))?);
    let notes = notes.split("\n=== ").filter_map(|note| note.split_once('\n'));
    let question = |line: &str| {
        let mut columns = line.split('\t').map(String::from);
        Some(Question { text: columns.next()?, relevant: columns.collect() })
    };
    let questions = fs::read_to_string(folder.join("questions.tsv"))?;
    Ok(Collection {
        notes: notes.map(|(path, text)| (path.into(), text.into())).collect(),
        questions: questions.lines().filter_map(question).collect(),
    })
}

/// Each abstract is a note with its title as the heading. Only the judged questions count.
fn read_cisi(folder: &Path) -> Result<Collection> {
    let read =
        |name| fs::read_to_string(folder.join(name)).map_err(|error| format!("{name}: {error}"));
    let mut relevant = BTreeMap::<String, Vec<String>>::new();
    for line in read("CISI.REL")?.lines() {
        if let [question, note, ..] = Vec::from_iter(line.split_whitespace())[..] {
            relevant.entry(question.into()).or_default().push(format!("{note}.md"));
        }
    }
    let note =
        |[id, title, text]: [String; 3]| (format!("{id}.md"), format!("# {title}\n\n{text}\n"));
    let question = |[id, title, text]: [String; 3]| {
        Some(Question { text: format!("{title} {text}"), relevant: relevant.remove(&id)? })
    };
    Ok(Collection {
        notes: records(&read("CISI.ALL")?).into_iter().map(note).collect(),
        questions: records(&read("CISI.QRY")?).into_iter().filter_map(question).collect(),
    })
}

/// The id, title and text of each record in SMART's format.
fn records(file: &str) -> Vec<[String; 3]> {
    let (mut records, mut field) = (Vec::<[String; 3]>::new(), None);
    for line in file.lines().map(str::trim_end) {
        if let Some(id) = line.strip_prefix(".I ") {
            records.push([id.into(), String::new(), String::new()]);
        } else if line.len() == 2 && line.starts_with('.') {
            field = [".I", ".T", ".W"].iter().position(|&mark| mark == line);
        } else if let Some((record, field)) = records.last_mut().zip(field) {
            record[field] = format!("{} {}", record[field], line.trim()).trim().into();
        }
    }
    records
}
