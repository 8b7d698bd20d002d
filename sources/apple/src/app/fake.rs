//! A fake stands in for an app's launcher. It runs in the worker, and gives the replies that the
//! scripts would give, from a fixture.

use std::sync::Arc;

use jiff::tz::TimeZone;
use plexus_kit::{dates::DateInput, operations::parse_data, prelude::*};

/// `answer` takes a script's name and its input.
pub fn fake_launcher(
    answer: impl Fn(&str, Value, &Cancel) -> Result<Value, Failure> + Send + Sync + 'static,
) -> OperationClient {
    OperationClient(Arc::new(FakeLauncher(answer)))
}

struct FakeLauncher<F>(F);

impl<F: Fn(&str, Value, &Cancel) -> Result<Value, Failure> + Send + Sync> Launcher
    for FakeLauncher<F>
{
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure> {
        Ok(Json::from(&self.0(operation, parse_data(data)?, cancel)?))
    }
}

/// How a script fails if nothing has the id that it was given.
pub fn unknown_id() -> Failure {
    Failure::new(Reason::NotFound, "Nothing has that id.")
}

/// The elements of an array, and none of any other value.
pub fn rows(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// A string's text, and no text for any other value.
pub fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}

/// A fixture's row stands for as many rows as its `repeat` says. This numbers them from 1.
pub fn repeated(array: &Value) -> impl Iterator<Item = (&Value, i64)> {
    rows(array).flat_map(|row| (1..=row["repeat"].as_i64().unwrap_or(1)).map(move |n| (row, n)))
}

/// A fixture's date as scripts give one: in milliseconds since 1970.
pub fn millis(date: &Value, zone: &TimeZone) -> Option<i64> {
    Some(DateInput::try_from(date.as_str()?.to_owned()).ok()?.start(zone).as_millisecond())
}
