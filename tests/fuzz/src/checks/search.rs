//! Words, queries, conditions on properties, and the audit's search. Input: query ¦ text.

use caseless::Caseless;
use jiff::{Timestamp, tz::TimeZone};
use plexus_kit::fold::{fold, fold_case, unfolded_offset};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use crate::{
    audit_search::Search,
    conditions::PropertyFilter,
    forms::WordForms,
    languages::Languages,
    property::Property,
    query::Query,
    since::Since,
    tokenizer::{TokenStream, Tokenizer},
    words::Words,
};

pub fn check(bytes: &[u8]) {
    let Some([query, text]) = super::texts(bytes) else { return };
    check_words(query, text);

    let slowly = text.nfc().map(|c| if c == 'İ' { 'i' } else { c }).default_case_fold().nfc();
    assert_eq!(fold_case(text), String::from_iter(slowly));
    assert!(text.is_char_boundary(unfolded_offset(text, query.len().min(fold(text).len()))));

    let property = |value: &str| [Property::new(&(0, "a".into(), value.into()))];
    for condition in PropertyFilter::try_from(query.to_owned()).unwrap_or_default().0 {
        condition.holds(&property(text));
    }
    if text.chars().all(|c| c.is_ascii_alphanumeric() || " -.=<".contains(c)) && text.len() < 900 {
        let filter = PropertyFilter::try_from(format!("a = \"{text}\"")).unwrap();
        assert_eq!(filter.0[0].holds(&property(text)), Some(true));
    }
    if let Ok(since) = Since::try_from(query.to_owned()) {
        since.start(Timestamp::UNIX_EPOCH, &TimeZone::UTC);
    }

    // An event is found by any piece of its text that ends between letters.
    let whole = format!("{query}{text}");
    if whole.nfc().eq(query.nfc().chain(text.nfc())) && !text.starts_with(is_mark) {
        let event = json!({ "input": [whole] }).to_string();
        assert!(Search::from(query.to_owned()).matches(&event));
    }
}

fn is_mark(c: char) -> bool {
    unicode_normalization::char::is_combining_mark(c)
}

fn check_words(query: &str, text: &str) {
    let mut words = Words::default();
    words.token_stream(text).process(&mut |token| {
        assert!(text.is_char_boundary(token.position) && !token.text.is_empty(), "{token:?}");
    });
    let shouted = Words::of(&text.to_ascii_uppercase());
    assert!(words.iter().eq(shouted.iter()));

    let Some(parsed) = Query::new(query) else { return };
    let indexed = Words::of(query);
    for term in parsed.terms.iter().take(4) {
        assert!(indexed.iter().any(|word| word == term.word), "a note of the query is not found");
        let forms = WordForms::new(&term.word, Languages::stopping(text) | Languages::ENGLISH);
        let ranges = forms.ranges();
        let holding = ranges.iter().filter(|range| match range.is_one_word {
            true => term.word == range.start,
            false => term.word.starts_with(range.start),
        });
        assert_eq!(holding.count(), 1, "{}", term.word);
        let mut judge = forms.judge();
        words.iter().take(4).for_each(|other| _ = judge(other));
    }
}
