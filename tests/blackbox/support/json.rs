//! Reading JSON in tests. A missing or mistyped value fails the test where it was asked for.

use jiff::Timestamp;
use serde_json::Value;

pub trait ValueExt {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];

    /// The text under `key` in each item of a list.
    #[track_caller]
    fn column(&self, key: &str) -> Vec<&str> {
        self.items().iter().map(|item| item[key].text()).collect()
    }

    /// The item of a list that has `value` under `key`.
    #[track_caller]
    fn find(&self, key: &str, value: &str) -> &Value {
        match self.items().iter().find(|item| item[key] == value) {
            Some(item) => item,
            None => panic!("no item has {key} = {value} in {:#?}", self.items()),
        }
    }

    #[track_caller]
    fn time(&self) -> Timestamp {
        self.text().parse().unwrap()
    }

    /// From now to this time, to the nearest minute.
    #[track_caller]
    fn minutes_ahead(&self) -> i64 {
        (self.time().as_second() - Timestamp::now().as_second() + 30).div_euclid(60)
    }

    #[track_caller]
    fn assert_mentions(&self, words: &str) {
        assert!(self.text().contains(words), "{words:?} is not in {:?}", self.text());
    }
}

impl ValueExt for Value {
    #[track_caller]
    fn text(&self) -> &str {
        let Self::String(text) = self else { panic!("not text: {self}") };
        text
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        let Self::Array(items) = self else { panic!("not a list: {self}") };
        items
    }
}
