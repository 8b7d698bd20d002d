//! Bodies, constraints, windows and JSON-RPC lines, converted inputs and cut results.
//! What is stored must read back the same.

use std::fmt::Debug;

use plexus_kit::surrogates;
use plexus_policy::{Constraint, Digest, clip_value};
use plexus_wire::Window;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    conversion::{convert, parse_exact},
    json::{parse_body, typed},
    message::RpcMessage,
    sanitize,
    shorten::{Removed, shorten},
};

pub fn check(bytes: &[u8]) {
    match RpcMessage::parse(bytes.to_vec()) {
        Ok(message) => {
            let is_safe = |value: &str| value.bytes().all(|byte| byte.is_ascii_graphic());
            assert!(message.headers().iter().all(|(_, value)| is_safe(value)));
        }
        Err(answer) => assert!(!answer.contains('\n')),
    }
    let mut repaired = bytes.to_vec();
    surrogates::repair(&mut repaired);
    let Ok(value) = parse_body(bytes) else { return };
    assert_eq!(repaired, bytes, "sound JSON needs no repair");

    let shown = parse_body(sanitize::json(&value.to_string()).as_bytes()).unwrap();
    assert_eq!(Digest::of_json(&shown), Digest::of_json(&value), "{shown} was {value}");
    assert!(clip_value(&value, 1000).to_string().len() <= 1000);
    let exact = str::from_utf8(bytes).ok().and_then(parse_exact);
    assert!(exact.is_none_or(|exact| parse_exact(&exact.to_string()) == Some(exact)));
    let mut input = value["input"].clone();
    convert(&mut input, &value["schema"]);
    assert!(input == value["input"] || value["input"].to_string().contains('"'));
    let (mut head, mut removed) = (value.clone(), Removed::default());
    shorten(&mut head, bytes.len() / 2, "", &mut removed);
    assert_eq!(head == value, removed.sections.is_empty(), "a cut went unreported");
    stored::<Window>(&value);
    if let Some(constraint) = stored::<Constraint>(&value) {
        constraint.holds(&value, None);
    }
}

fn stored<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &Value) -> Option<T> {
    let parsed: T = typed(value.clone()).ok()?;
    assert_eq!(
        serde_json::from_str::<T>(&serde_json::to_string(&parsed).unwrap()).unwrap(),
        parsed
    );
    Some(parsed)
}
