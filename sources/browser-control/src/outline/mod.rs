//! A tab as one text: its pages' words, with a reference for each control.
//!
//! Roles and names are worked out in the page. Chrome's accessibility tree is many times larger,
//! and lacks the elements that only a script makes clickable.

mod changes;
pub mod snapshot;
pub mod view;

use std::{collections::BTreeSet, sync::Arc};

use plexus_kit::prelude::*;

use crate::{
    driver::{KeptOutline, PageFrame, WebPage},
    page::script::{OUTLINE, Selector},
};

const MAX_CHARS: usize = 2_000_000;
const TAG_FRAME: &str =
    "(element, id) => { (globalThis.frameIds ??= new WeakMap()).set(element, id); }";
const CUT: &str = "[page: the rest is over the limit of an outline. Narrow it with `within`.]";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    text: String,
    /// It belongs to a menu, a sidebar or a footer.
    is_aside: bool,
    is_match: bool,
    /// The id of the frame that stands here. The text is then what its page calls it.
    frame: Option<String>,
}

impl Line {
    fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameOutline {
    title: String,
    status: Option<u16>,
    lines: Vec<Line>,
    is_cut: bool,
    has_password: bool,
}

#[derive(Default)]
struct Outline {
    lines: Vec<Line>,
    /// The ids of the documents that it shows, the page's own first.
    documents: Vec<String>,
    /// The names of the stored passwords that its fields could take.
    secrets: BTreeSet<String>,
    is_cut: bool,
    chars: usize,
}

impl Outline {
    /// Of the page's own frame, with the frames in it that the caller may read.
    fn of(page: &WebPage, within: Option<&Selector>, find: Option<&str>) -> Result<Self, Failure> {
        let (mut outline, frames) = (Self::default(), page.frames()?);
        let input = json!({ "within": within, "find": find });
        outline.add(page, &frames, (page.frame(), ""), input)?;
        outline.lines.extend(outline.is_cut.then(|| Line::of(CUT)));
        Ok(outline)
    }

    fn add(
        &mut self,
        page: &WebPage,
        frames: &[PageFrame],
        (frame, name): (&PageFrame, &str),
        mut input: Value,
    ) -> Result<(), Failure> {
        let inner = frames.iter().filter(|it| it.parent_id.as_ref() == Some(&frame.id));
        let inner = Vec::from_iter(inner.filter(|it| page.may_outline(it)));
        for child in &inner {
            // A frame that has just left needs no tag.
            let owner = page.command_on(frame, "DOM.getFrameOwner", json!({ "frameId": child.id }));
            let tag = |owner: Value| page.call_on_node(frame, &owner, TAG_FRAME, &child.id);
            drop(owner.and_then(tag));
        }
        input["limit"] = MAX_CHARS.saturating_sub(self.chars).into();
        let found: FrameOutline = OUTLINE.run_in(page, frame, input.clone())?;
        input["within"] = Value::Null;
        self.chars += found.lines.iter().map(|line| line.text.len()).sum::<usize>();
        self.is_cut |= found.is_cut;
        self.documents.push(frame.document_id().into());
        let passwords = page.passwords_for(frame).into_iter().filter(|_| found.has_password);
        self.secrets.extend(passwords.map(|password| password.name.clone()));
        let kind = if frame.id == page.frame().id { "page" } else { "frame" };
        let status = found.status.map(|status| format!(" HTTP {status}")).unwrap_or_default();
        let title = if found.title.is_empty() { name } else { &found.title };
        let title = if title.is_empty() { String::new() } else { format!(": {title}") };
        self.lines.push(Line::of(format!("[{kind}{status}{title}]")));
        for line in found.lines {
            let Some(child) = inner.iter().find(|it| line.frame.as_ref() == Some(&it.id)) else {
                self.lines.push(line);
                continue;
            };
            match self.add(page, frames, (child, &line.text), input.clone()) {
                Ok(()) => self.lines.push(Line::of("[end of frame]")),
                Err(failure) if failure.reason == Reason::Cancelled => return Err(failure),
                Err(failure) => self.lines.push(Line::of(format!("[frame: {}]", failure.message))),
            }
        }
        Ok(())
    }

    fn text(&self) -> String {
        Vec::from_iter(self.lines.iter().map(|line| &*line.text)).join("\n")
    }

    fn kept(&self, text: String) -> KeptOutline {
        KeptOutline { documents: self.documents.clone(), text: Arc::from(text) }
    }
}
