//! The input of `page.fill`. Its schema has no unions, which some clients cannot read, but it takes
//! the values that a model would send.

use plexus_kit::prelude::*;

use crate::{
    driver::{PageAddress, prefix_in},
    page::{
        action::{DialogChoice, DialogInput},
        field::{TEXT_CHARS, with_plain_line_breaks},
        script::Selector,
    },
};

const MAX_FIELDS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FillInput {
    /// Filled in this order. All are in one frame.
    pub fields: Vec<FieldInput>,
    /// Then clicks this button, by reference or CSS, or with `true` the form's own.
    #[schemars(with = "Option<String>")]
    pub submit: Option<Submit>,
    /// The answer if that opens a confirm or prompt. By default, dismiss.
    dialog: Option<DialogChoice>,
    /// What to type into a prompt.
    prompt_text: Option<String>,
    /// A tab or frame. By default, your own tab.
    target_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FieldInput {
    /// A reference, or CSS.
    pub selector: Selector,
    /// Text, an option's label (one a line for several), a date as 2030-12-31, or true or false.
    #[schemars(with = "Option<String>")]
    value: Option<FieldValue>,
    /// In place of `value`: the name of a stored password, from a result's `secrets`.
    secret: Option<String>,
}

pub enum WantedValue<'a> {
    Text(&'a str),
    Secret(&'a str),
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct FieldValue(String);

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Value", untagged)]
pub enum Submit {
    OwnButton(bool),
    Button(Selector),
}

impl FieldInput {
    /// Some models fill every optional text with an empty one.
    pub fn wanted(&self) -> Option<WantedValue<'_>> {
        let text = self.value.as_ref().map(|FieldValue(text)| text.as_str());
        match (text, self.secret.as_deref().filter(|name| !name.is_empty())) {
            (Some(text), None) => Some(WantedValue::Text(text)),
            (None | Some(""), Some(name)) => Some(WantedValue::Secret(name)),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self.wanted()? {
            WantedValue::Text(text) => Some(text),
            WantedValue::Secret(_) => None,
        }
    }
}

impl FillInput {
    pub fn dialog(&self) -> DialogInput<'_> {
        DialogInput::new(self.dialog, &self.prompt_text)
    }

    fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let button = self.submit.iter().filter_map(|submit| match submit {
            Submit::Button(button) => Some(button),
            Submit::OwnButton(_) => None,
        });
        self.fields.iter().map(|field| &field.selector).chain(button)
    }

    pub fn address(&self) -> PageAddress<'_> {
        (&self.target_id, self.selectors().find(|selector| selector.reference().is_some()))
    }
}

impl Input for FillInput {
    const PRIVATE: &'static [&'static str] = &["fields", "promptText"];
    const PASSWORD: Option<&'static str> = Some("fields");

    fn check(&self) -> Result<(), Failure> {
        if !(1..=MAX_FIELDS).contains(&self.fields.len()) {
            return Err(invalid("fields", format!("must have 1 to {MAX_FIELDS} entries")));
        }
        if let Some(index) = self.fields.iter().position(|field| field.wanted().is_none()) {
            return Err(invalid(
                &format!("fields[{index}]"),
                "must have either `value` or `secret`",
            ));
        }
        let texts = self.fields.iter().filter_map(FieldInput::text);
        if texts.flat_map(str::chars).count() > TEXT_CHARS {
            return Err(invalid("fields", format!("is over the limit of {TEXT_CHARS} characters")));
        }
        let references = self.selectors().filter_map(Selector::reference);
        let mut pages = references.map(prefix_in);
        if pages.next().is_some_and(|first| pages.any(|other| other != first)) {
            let problem = "has references of different pages or frames. Take them from the latest \
                           outline, and fill each frame in a call of its own";
            return Err(invalid("fields", problem));
        }
        self.dialog().check()
    }
}

impl TryFrom<Value> for FieldValue {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = |value: &Value| match value {
            Value::String(text) => Ok(with_plain_line_breaks(text)),
            Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
            _ => Err("must be a text, a number, true or false, or a list of options"),
        };
        match value.as_array() {
            Some(options) => {
                Ok(options.iter().map(text).collect::<Result<Vec<_>, _>>()?.join("\n"))
            }
            None => text(&value),
        }
        .map(Self)
    }
}

impl TryFrom<Value> for Submit {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bool(submits) => Ok(Self::OwnButton(submits)),
            Value::String(text) => {
                text.parse().map(Self::OwnButton).or_else(|_| text.try_into().map(Self::Button))
            }
            _ => Err("must be the selector of a button, or true".into()),
        }
    }
}
