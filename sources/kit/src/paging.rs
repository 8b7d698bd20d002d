//! Gives a long text or list page by page. Nothing is kept between pages: each is a new call, whose
//! cursor says where to go on and fails if the pages would no longer add up.
//!
//! A read takes a [`Cursor`] in its input, flattens a [`NextPage`] into its output, and asks
//! [`Context::pager`] what fits. It reports only that as seen.

use std::{borrow::Cow, ops::Range};

use plexus_protocol::json_size::{size_within, text_within};
use schemars::{Schema, SchemaGenerator, json_schema};

use crate::prelude::*;

/// For a [`NextPage`], and the few numbers that an output gains when it is cut.
const RESERVED_BYTES: usize = 600;
const LEAST_ROOM: usize = 256;

/// Where a page starts. Mark the field `#[serde(default)]`; it describes itself.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Cursor(Option<Position>);

#[derive(Clone, Copy, PartialEq)]
struct Position {
    offset: usize,
    digest: u32,
}

/// It adds no field to an output that is complete.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NextPage {
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

pub struct Pager {
    /// In bytes of JSON. `None` if the caller takes whole results.
    room: Option<usize>,
    start: Option<Position>,
}

impl Context<'_> {
    /// `envelope` is the output without its page, which takes some of the room.
    pub fn pager(&self, Cursor(start): Cursor, envelope: &impl Serialize) -> Pager {
        let room = self.call.result_bytes.map(|most| {
            let taken = size_within(envelope, most).unwrap_or(most) + RESERVED_BYTES;
            most.saturating_sub(taken).max(LEAST_ROOM)
        });
        Pager { room, start }
    }
}

impl Pager {
    /// For a text that is paged for every caller, and not only for a model.
    pub fn at_most(self, bytes: usize) -> Self {
        Self { room: Some(self.room.map_or(bytes, |room| room.min(bytes))), ..self }
    }

    /// The page of `text[wanted]`, as a range of `text`. It holds whole lines, unless one line is
    /// longer than a page. Any change to `text` ends its cursors.
    pub fn text(
        &self,
        text: &str,
        wanted: Range<usize>,
    ) -> Result<(Range<usize>, NextPage), Failure> {
        let start = self.start_in(text.as_bytes())?.unwrap_or(wanted.start);
        let rest = text.get(start..wanted.end).filter(|_| start >= wanted.start);
        let rest = rest.ok_or_else(|| invalid("cursor", "belongs to a call with other inputs"))?;
        let end = start + self.room.map_or(rest, |room| text_within(rest, room)).len();
        let next = (end < wanted.end).then(|| Position::in_bytes(text.as_bytes(), end));
        Ok((start..end, NextPage::at(next)))
    }

    /// The page of `bytes` that fits as base64. The pages' base64 can be joined before it is decoded.
    pub fn bytes(&self, bytes: &[u8]) -> Result<(Range<usize>, NextPage), Failure> {
        let start = self.start_in(bytes)?.unwrap_or(0).min(bytes.len());
        let end = self.room.map_or(bytes.len(), |room| bytes.len().min(start + room / 4 * 3));
        let next = (end < bytes.len()).then(|| Position::in_bytes(bytes, end));
        Ok((start..end, NextPage::at(next)))
    }

    /// The page of `items`, as `show` gives them, and at most `most`. `key` tells them apart. A
    /// change among the items of earlier pages ends the cursor, and any other shows in its page.
    pub fn list<'a, T, Shown: Serialize>(
        &self,
        items: &'a [T],
        most: usize,
        key: impl Fn(&'a T) -> &'a str,
        mut show: impl FnMut(&T) -> Result<Shown, Failure>,
    ) -> Result<(Vec<Shown>, NextPage), Failure> {
        let position = |offset: usize| {
            let keys = items.iter().take(offset).flat_map(|item| [key(item).as_bytes(), b"\0"]);
            Position::new(offset, keys)
        };
        let start = self.checked_start(position)?.unwrap_or(0);
        let (mut page, mut room) = (Vec::new(), self.room);
        for item in items.iter().skip(start).take(most) {
            let shown = show(item)?;
            if let Some(room) = &mut room {
                let size = size_within(&shown, *room);
                if size.is_none() && !page.is_empty() {
                    break;
                }
                *room = size.map_or(0, |size| room.saturating_sub(size + 1));
            }
            page.push(shown);
        }
        let end = start + page.len();
        Ok((page, NextPage::at((end < items.len()).then(|| position(end)))))
    }

    fn start_in(&self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        self.checked_start(|offset| Position::in_bytes(bytes, offset))
    }

    fn checked_start(&self, now: impl Fn(usize) -> Position) -> Result<Option<usize>, Failure> {
        let changed = "What you are reading has changed since the previous page, or the cursor is \
                       from another call, so the pages would not add up. Start again without `cursor`.";
        match self.start {
            Some(start) if start != now(start.offset) => {
                Err(Failure::new(Reason::ChangedSinceRead, changed))
            }
            start => Ok(start.map(|start| start.offset)),
        }
    }
}

impl NextPage {
    /// Whether there is one.
    pub fn exists(&self) -> bool {
        self.next_cursor.is_some()
    }

    fn at(position: Option<Position>) -> Self {
        let notice = "This result was cut. For the next page, call again with the same arguments \
                      and `cursor` set to `nextCursor`.";
        Self {
            next_cursor: position.map(Position::to_text),
            notice: position.map(|_| notice.into()),
        }
    }
}

impl Cursor {
    /// Whether the caller gave one.
    pub fn is_given(self) -> bool {
        self.0.is_some()
    }

    /// The cursor of the first page of [`Pager::bytes`].
    pub fn start_of(bytes: &[u8]) -> String {
        Position::in_bytes(bytes, 0).to_text()
    }
}

impl Position {
    /// Each page sums all of a file twice, so the sum must be quick. It guards against no attack.
    fn new<'a>(offset: usize, content: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut sum = crc32fast::Hasher::new();
        content.into_iter().for_each(|bytes| sum.update(bytes));
        sum.update(&offset.to_le_bytes());
        Self { offset, digest: sum.finalize() }
    }

    fn in_bytes(bytes: &[u8], offset: usize) -> Self {
        Self::new(offset, [bytes])
    }

    fn to_text(self) -> String {
        format!("{}-{:08x}", self.offset, self.digest)
    }
}

impl TryFrom<String> for Cursor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Some models fill every optional text with an empty one.
        if text.is_empty() {
            return Ok(Self(None));
        }
        let position = text.split_once('-').and_then(|(offset, digest)| {
            let digest = u32::from_str_radix(digest, 16).ok()?;
            Some(Position { offset: offset.parse().ok()?, digest })
        });
        position.map(|it| Self(Some(it))).ok_or("must be the `nextCursor` of an earlier result")
    }
}

impl JsonSchema for Cursor {
    fn schema_name() -> Cow<'static, str> {
        "Cursor".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "A result's `nextCursor`." })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn after(previous: &NextPage, room: usize) -> Pager {
        let Cursor(start) = previous.next_cursor.clone().unwrap_or_default().try_into().unwrap();
        Pager { room: Some(room), start }
    }

    fn names(pager: &Pager, items: &[&str]) -> Result<(Vec<String>, NextPage), Failure> {
        pager.list(items, 3, |item| item, |item| Ok(item.to_string()))
    }

    proptest! {
        #[test]
        fn pages_of_text_fit_and_add_up(text in "[a \"\\\\\r\n\\x01味🙂]{0,200}", room in 8..40usize) {
            let (mut all, mut next) = (String::new(), NextPage::default());
            while all.is_empty() != text.is_empty() || next.exists() {
                let page;
                (page, next) = after(&next, room).text(&text, 0..text.len()).unwrap();
                prop_assert!(size_within(&text[page.clone()], room + 2).is_some());
                all += &text[page];
            }
            prop_assert_eq!(all, text);
        }
    }

    #[test]
    fn a_cursor_ends_with_any_change_to_its_text_and_stays_in_its_range() {
        let (_, next) = after(&NextPage::default(), 4).text("a\nb\nc\n", 0..6).unwrap();
        let page = |text, wanted| after(&next, 4).text(text, wanted).map(|(page, _)| page);
        assert_eq!(page("a\nb\nc\n", 0..6), Ok(2..4));
        assert_eq!(page("a\nb\nC\n", 0..6).unwrap_err().reason, Reason::ChangedSinceRead);
        assert_eq!(page("a\nb\nc\n", 4..6).unwrap_err().reason, Reason::InvalidInput);
    }

    #[test]
    fn a_list_goes_on_unless_its_earlier_pages_have_changed() {
        let (first, next) = names(&after(&NextPage::default(), 99), &["b", "c", "d", "e"]).unwrap();
        assert_eq!(first, ["b", "c", "d"]);
        let rest = |items| names(&after(&next, 99), items).map(|(page, _)| page);
        assert_eq!(rest(&["b", "c", "d", "e", "f"]).unwrap(), ["e", "f"]);
        for changed in [&["a", "b", "c", "d", "e"][..], &["b", "d", "e"], &[]] {
            assert_eq!(rest(changed).unwrap_err().reason, Reason::ChangedSinceRead);
        }
    }

    #[test]
    fn an_item_that_is_larger_than_a_page_has_one_to_itself() {
        let (page, next) = names(&after(&NextPage::default(), 4), &["too long", "b"]).unwrap();
        assert_eq!((page, next.exists()), (vec!["too long".to_owned()], true));
    }
}
