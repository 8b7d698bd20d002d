//! The part of a file's content that one read returns, and what the agent has then seen of it.

use std::{iter::once, ops::Range};

use base64::prelude::{BASE64_STANDARD, Engine};
use plexus_kit::{
    images::{self, FittedImage, ShownImage},
    prelude::*,
};
use plexus_markdown::{EditError, headings};
use plexus_protocol::read_receipt::LinesRead;

use super::{
    content::{Charset, ContentKind, classify},
    error::{FileError, path_as_subject, reason_of},
    text::{self, DecodedText},
};

/// What a read asks for. The default is all of the file, or as much as fits.
#[derive(Clone, Copy, Default)]
pub struct ReadOptions<'a> {
    pub lines: Option<LineRange>,
    /// Only its section is read.
    pub heading: Option<&'a str>,
    pub charset: Option<Charset>,
    pub cursor: Cursor,
}

/// The lines that a read asks for.
#[derive(Clone, Copy)]
pub struct LineRange {
    skip: usize,
    take: usize,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContentPage {
    content: String,
    /// `base64` for a binary file, and absent for text.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
    /// The encoding that the text was decoded from, if not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    decoded_from: Option<&'static str>,
    /// True if some bytes were not valid in `charset`, and stand as U+FFFD.
    #[serde(skip_serializing_if = "Option::is_none")]
    damaged: Option<bool>,
    /// The line in which a page or a section begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    start_line: Option<usize>,
    /// The number of lines in the whole file, if this is only a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_lines: Option<usize>,
    /// True if more of the file, or of the section, follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<bool>,
    #[serde(flatten)]
    next: NextPage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    images: Vec<ShownImage>,
    /// `None` if this is all of the file.
    #[serde(skip)]
    pub part: Option<LinesRead>,
}

impl LineRange {
    /// `None` is the whole file.
    pub fn new(start_line: Option<Positive>, max_lines: Option<Positive>) -> Option<Self> {
        start_line.or(max_lines).map(|_| Self {
            skip: start_line.map_or(0, |line| line.get() - 1),
            take: max_lines.map_or(usize::MAX, Positive::get),
        })
    }

    /// Those of the lines that lie in `section`. They are counted from the start of `text`.
    fn bytes_in(self, text: &str, section: Range<usize>) -> Range<usize> {
        let length = |text, count| text::lines(text).take(count).map(str::len).sum::<usize>();
        let start = length(text, self.skip).clamp(section.start, section.end);
        start..start + length(&text[start..section.end], self.take)
    }
}

impl ContentPage {
    /// `bytes` are those of the file `real`, which the agent asked for as `path`. `envelope` is the
    /// rest of the output.
    pub fn of(
        bytes: &[u8],
        (path, real): (&RelativePath, &RelativePath),
        ReadOptions { lines, heading, charset, cursor }: ReadOptions,
        envelope: &impl Serialize,
        context: &Context,
    ) -> Result<Self, Failure> {
        let pager = context.pager(cursor, envelope);
        let is_shown = context.takes_images() && !cursor.is_given();
        match classify(bytes, real, charset).map_err(|error| error.at(path))? {
            ContentKind::Text(decoded) => {
                let section = heading.map(|heading| headings::section(&decoded.text, heading));
                let section = section.transpose().map_err(|error| no_section(path, &error))?;
                Self::of_text(&decoded, (lines, section), &pager, cursor)
            }
            ContentKind::Binary if lines.is_some() || heading.is_some() => {
                Err(FileError::Binary.at(path))
            }
            ContentKind::Binary if is_shown && images::seems_image(bytes, real.as_str()) => {
                Self::of_image(bytes, path)
            }
            ContentKind::Binary => Self::of_binary(bytes, &pager),
        }
    }

    /// The text, if this is the whole of a text file.
    pub fn whole_text(&mut self) -> Option<String> {
        let is_text = self.encoding.is_none() && self.images.is_empty();
        (is_text && self.part.is_none()).then(|| std::mem::take(&mut self.content))
    }

    fn of_text(
        decoded: &DecodedText,
        (lines, section): (Option<LineRange>, Option<Range<usize>>),
        pager: &Pager,
        cursor: Cursor,
    ) -> Result<Self, Failure> {
        let text = &*decoded.text;
        let within = section.clone().unwrap_or(0..text.len());
        let wanted = lines.map_or(within.clone(), |lines| lines.bytes_in(text, within.clone()));
        let (range, next) = pager.text(text, wanted)?;
        let is_page = cursor.is_given() || next.exists() || section.is_some();
        let mut page = Self {
            content: text[range.clone()].into(),
            decoded_from: decoded.non_utf8_encoding(),
            damaged: decoded.is_damaged.then_some(true),
            next,
            ..Self::default()
        };
        if is_page || lines.is_some() {
            // A line that is longer than a page counts as read with its last piece, whose cursor
            // only the pieces before it lead to.
            let (mut seen, mut total, mut end) = (0..0, 0, 0);
            for line in text::lines(text) {
                (total, end) = (total + 1, end + line.len());
                seen.start += usize::from(end <= range.start);
                seen.end += usize::from(end <= range.end);
            }
            page.start_line = is_page.then_some(seen.start + 1);
            (page.total_lines, page.truncated) = (Some(total), Some(range.end < within.end));
            page.part = LinesRead::of(once(seen), total);
        }
        Ok(page)
    }

    fn of_binary(bytes: &[u8], pager: &Pager) -> Result<Self, Failure> {
        let (range, next) = pager.bytes(bytes)?;
        Ok(Self {
            content: BASE64_STANDARD.encode(&bytes[range.clone()]),
            encoding: Some("base64"),
            truncated: next.exists().then_some(true),
            next,
            part: LinesRead::of(once(range), bytes.len()),
            ..Self::default()
        })
    }

    /// Its `content` says what the images show.
    fn of_image(bytes: &[u8], path: &RelativePath) -> Result<Self, Failure> {
        let for_bytes = format!(
            "Only if you need the file's own bytes as base64, call again with `cursor` set to \"{}\".",
            Cursor::start_of(bytes)
        );
        let FittedImage { images, change } = images::fit(bytes).map_err(|error| {
            let subject = path_as_subject(path);
            let message = format!("{subject} {error}, so it cannot be shown. {for_bytes}");
            Failure::new(error.reason(), message)
        })?;
        let part = change.as_ref().and_then(|_| LinesRead::of([], bytes.len()));
        let change = change.as_deref().unwrap_or("The image is shown as it is.");
        Ok(Self { content: format!("{change} {for_bytes}"), images, part, ..Self::default() })
    }
}

fn no_section(path: &RelativePath, error: &EditError) -> Failure {
    let (subject, excerpt) = (path_as_subject(path), error.excerpt().unwrap_or_default());
    Failure::new(reason_of(error), format!("{subject} was not read. {error} {excerpt}").trim_end())
}
