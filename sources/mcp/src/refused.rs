//! Tells an agent that its call may have failed because the server was kept from a host. A server
//! often says no more than "fetch failed".

use std::time::Instant;

use plexus_kit::prelude::*;

use crate::{messages::REFUSED, server::McpCallError};

pub fn explain(result: &mut Result<Value, McpCallError>, launcher: &dyn Launcher, began: Instant) {
    let sentence = || {
        let time = Json::from(&json!(began.elapsed()));
        let reply = launcher.perform(REFUSED, &time, &Cancel::default()).ok()?;
        String::from_utf8(reply.0).ok().filter(|sentence| !sentence.is_empty())
    };
    match result {
        Err(McpCallError::Refused(words)) => words.extend(sentence().map(|it| format!("\n{it}"))),
        Ok(result) if result["isError"] == true => {
            if let Some(Value::Array(content)) = result.get_mut("content") {
                content.extend(sentence().map(|text| json!({ "type": "text", "text": text })));
            }
        }
        _ => {}
    }
}
