//! A file's bytes: decoded and saved again, read in pages, as a stored change, and as a Git index.

use std::io::{self, BufReader};

use plexus_source_files::text::TextFile;
use serde_json::json;

use crate::{
    git_index,
    paging::Cursor,
    prelude::{Call, Context},
    record::Record,
};

pub fn check(bytes: &[u8]) {
    if let Some(file) = TextFile::decode_any(bytes) {
        assert_eq!(file.encode(&file.text), bytes);
        check_pages(&file.text);
    }
    if let Some(stored) = stored_again(bytes) {
        assert_eq!(stored_again(&stored).as_ref(), Some(&stored));
        assert_eq!(stored_again(&stored[..stored.len() - 2]), None, "a torn record was read");
    }
    assert!(git_index::paths(bytes).unwrap_or_default().iter().all(|path| !path.contains('\0')));
}

fn stored_again(bytes: &[u8]) -> Option<Vec<u8>> {
    let record = Record::read(&mut BufReader::new(io::Cursor::new(bytes))).ok()?;
    let mut stored = Vec::new();
    record.write(&mut stored).unwrap();
    Some(stored)
}

/// The pages fit, and add up to the text. Its first line is also tried as a cursor.
fn check_pages(text: &str) {
    let room = 6 + text.len() / 5;
    let page = |cursor: &str| {
        let cursor = Cursor::try_from(cursor.to_owned()).ok()?;
        let pager = Context { call: &Call { result_bytes: None } }.pager(cursor, &());
        pager.at_most(room).text(text, 0..text.len()).ok()
    };
    page(text.lines().next().unwrap_or_default());
    let (mut cursor, mut read) = (Some(String::new()), String::new());
    while let Some(given) = cursor {
        let (range, next) = page(&given).unwrap();
        assert!(json!(text[range.clone()]).to_string().len() <= room + 2);
        read += &text[range];
        cursor = json!(next)["nextCursor"].as_str().map(String::from);
    }
    assert_eq!(read, text);
}
