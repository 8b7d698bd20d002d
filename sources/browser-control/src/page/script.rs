//! The fixed code that runs in the page. An agent's text reaches it only as a JSON argument.

use plexus_kit::prelude::*;
use serde::de::DeserializeOwned;

use crate::driver::{PageFrame, WebPage, is_reference};

const SELECTOR_BYTES: usize = 16_384;

/// What every script may use.
const SHARED: &str = concat!(
    include_str!("scripts/shared/run.js"),
    include_str!("scripts/shared/dom.js"),
    include_str!("scripts/shared/find.js"),
    include_str!("scripts/shared/text.js"),
    include_str!("scripts/shared/label.js"),
    include_str!("scripts/shared/rows.js"),
    include_str!("scripts/shared/references.js"),
    include_str!("scripts/shared/target.js"),
    include_str!("scripts/shared/fields.js"),
    include_str!("scripts/shared/form.js"),
    include_str!("scripts/shared/content.js"),
    include_str!("scripts/shared/passwords.js"),
);

pub const OUTLINE: PageScript = PageScript(concat!(
    include_str!("scripts/outline/elements.js"),
    include_str!("scripts/outline/tables.js"),
    include_str!("scripts/outline.js"),
));

/// The source of a script, which has a function `main`.
pub struct PageScript(pub &'static str);

macro_rules! script {
    ($name:literal) => {
        $crate::page::script::PageScript(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            concat!("/src/page/scripts/", $name, ".js")
        )))
    };
}
pub(crate) use script;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageScriptReply<T> {
    Done(T),
    Refused(Failure),
}

impl PageScript {
    pub fn run<T: DeserializeOwned>(&self, page: &WebPage, input: Value) -> Result<T, Failure> {
        self.run_in(page, page.frame(), input)
    }

    /// In each other frame of the tab whose origin has a stored password.
    pub fn run_beside_passwords(&self, page: &WebPage, input: &Value) -> Result<(), Failure> {
        if !page.has_passwords() {
            return Ok(());
        }
        let frames = page.frames()?;
        let mut others = frames.iter().filter(|frame| {
            frame.is_allowed && frame.id != page.frame().id && !page.passwords_for(frame).is_empty()
        });
        others.try_for_each(|frame| self.run_in(page, frame, input.clone()))
    }

    /// In another frame of the page's tab, which the caller has found to be allowed.
    pub fn run_in<T: DeserializeOwned>(
        &self,
        page: &WebPage,
        frame: &PageFrame,
        input: Value,
    ) -> Result<T, Failure> {
        let call = "return runScript(main, JSON.parse(input));";
        let function = format!("function (input) {{\n'use strict';\n{SHARED}{}{call}\n}}", self.0);
        let passwords = page.passwords_for(frame).into_iter().map(|it| it.value.as_str());
        let caller = json!({
            "prefix": page.reference_prefix(frame)?,
            "mayRead": page.may_list(frame),
            "passwords": Value::from_iter(passwords),
        });
        let input = json!({ "input": input, "caller": caller });
        // As text, because `chrome.debugger` drops the members of an object that are null.
        match serde_json::from_value(page.call_in(frame, &function, &[input.to_string().into()])?) {
            Ok(PageScriptReply::Done(value)) => Ok(value),
            Ok(PageScriptReply::Refused(failure)) => Err(failure),
            // The parser's own words could quote what a field holds.
            Err(_) => Err(Failure::new(Reason::Upstream, "The page's answer could not be read.")),
        }
    }
}

// A reference, or CSS in which `>>>` enters an open shadow root.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Selector(String);

impl Selector {
    pub fn reference(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| is_reference(text))
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() {
            Err("must not be empty".into())
        } else if text.len() > SELECTOR_BYTES {
            Err(format!("is longer than the limit of {SELECTOR_BYTES} bytes"))
        } else {
            // A reference may come with the signs that other tools put around theirs.
            let bare = text.trim().trim_matches(['[', ']', '@']).trim_start_matches("ref=");
            Ok(Self(if is_reference(bare) { bare.into() } else { text }))
        }
    }
}
