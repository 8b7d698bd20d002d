//! Reads fields of CDP messages.

use plexus_kit::format::shorten;
use serde_json::Value;
use url::Url;

/// A string field of a CDP message. One that is missing is empty, which every check refuses.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Bounds text whose length a page controls, such as its title.
pub fn truncated(text: &str) -> String {
    shorten(text, 1000)
}

/// `null` for a URL without an origin.
pub fn origin_of(url: &str) -> String {
    Url::parse(url).map_or("null".into(), |url| url.origin().ascii_serialization())
}
