//! The kinds of file that Obsidian edits itself, and the text that a person sees in them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    lines::lines,
    links::paths::{has_extension, is_canvas, is_note},
};

#[derive(Deserialize)]
struct Canvas<'a> {
    #[serde(borrow, default)]
    nodes: Vec<Element<'a>>,
    #[serde(borrow, default)]
    edges: Vec<Element<'a>>,
}

#[derive(Deserialize)]
struct Element<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    label: Option<&'a RawValue>,
    #[serde(borrow)]
    file: Option<&'a RawValue>,
    #[serde(borrow)]
    url: Option<&'a RawValue>,
}

/// Whether it is a note, a canvas or a base.
pub fn is_document(path: &str) -> bool {
    is_note(path) || is_canvas(path) || has_extension(path, ".base")
}

/// The text itself or, for a canvas, its cards and labels, each on the line that it has in the file.
pub fn searchable_text<'a>(path: &str, text: &'a str) -> Cow<'a, str> {
    let canvas = is_canvas(path).then(|| serde_json::from_str::<Canvas>(text).ok());
    let Some(Canvas { nodes, edges }) = canvas.flatten() else { return text.into() };
    let raw = nodes.iter().chain(&edges).flat_map(|it| [it.text, it.label, it.file, it.url]);
    // A raw value is a slice of the input.
    let place = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
    let read = |raw: &RawValue| Some((place(raw), serde_json::from_str(raw.get()).ok()?));
    let mut values: Vec<(usize, String)> = raw.flatten().filter_map(read).collect();
    values.sort_unstable();

    let (mut shown, mut values, mut end) = (String::new(), values.into_iter().peekable(), 0);
    for line in lines(text) {
        end += line.len();
        let on_line = std::iter::from_fn(|| values.next_if(|(start, _)| *start < end));
        let on_line = Vec::from_iter(on_line.map(|(_, value)| value.replace(['\n', '\r'], " ")));
        shown += &on_line.join(" | ");
        shown.push('\n');
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_canvas_gives_its_cards_on_their_lines_and_none_of_its_json() {
        let canvas = "{\r\n\"edges\":[{\"id\":\"1\",\"label\":\"then\"}],\"nodes\":[\r\n\
                      {\"width\":9,\"text\":\"caf\\u00e9\\n\\\"noir\\\"\"},{\"file\":\"a.md\",\"text\":7}]}";
        assert_eq!(searchable_text("b.Canvas", canvas), "\nthen\ncafé \"noir\" | a.md\n");
        assert_eq!(searchable_text("b.md", canvas), canvas);
        assert_eq!(
            searchable_text("b.canvas", "{\"nodes\":[{\"text\":\"cut"),
            "{\"nodes\":[{\"text\":\"cut"
        );
    }
}
