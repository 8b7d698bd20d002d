//! Dates, trust windows, key chords, references to elements, and text on its way to a terminal or the audit.

use jiff::tz::TimeZone;
use plexus_kit::dates::{DateInput, iso};
use plexus_policy::{Credential, scrub};
use plexus_wire::Time;

use crate::{keys::KeyStroke, references, sanitize, time};

pub fn check(bytes: &[u8]) {
    let Some([text, after]) = super::texts(bytes) else { return };
    if let Ok(date) = DateInput::try_from(text.to_owned()) {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        assert!(date.start(&zone) <= date.end(&zone));
        iso(date.end(&zone).as_millisecond(), &zone);
    }
    if let Ok(time) = serde_json::from_value::<Time>(text.into()) {
        assert_eq!(serde_json::from_value::<Time>(time.to_string().into()).unwrap(), time);
    }
    if let Ok(window) = time::window(text) {
        assert_eq!(
            serde_json::to_value(window).and_then(serde_json::from_value).ok(),
            Some(window)
        );
        let shown = time::window_in_words(window);
        assert_eq!(time::window(&shown).map(time::window_in_words), Ok(shown));
    }
    let _ = time::moment(text);
    if references::is_reference(text) {
        assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    }
    if let Ok(stroke) = KeyStroke::parse(text) {
        assert_eq!(stroke.down()["key"], stroke.up()["key"]);
    }
    assert!(!sanitize::line(text).contains(char::is_control));
    let digits = "5a".repeat(32);
    for kind in [Credential::OwnerKey, Credential::Session] {
        let pasted = format!("{text}{}{digits}{after}", kind.prefix());
        let is_elsewhere = text.contains("5a5a5a5a") || after.contains("5a5a5a5a");
        assert!(is_elsewhere || !scrub(&pasted).contains(&digits));
    }
}
