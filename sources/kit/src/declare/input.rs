//! From an agent's JSON to a typed input. The gateway and the worker run the same code.

use std::fmt::Display;

use plexus_protocol::{
    codec::Json,
    failure::{Failure, Reason},
    path::RelativePath,
};
use schemars::JsonSchema;
use serde::{
    Deserialize,
    de::{DeserializeOwned, value::MapDeserializer},
};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

const QUOTED_NAME_CHARS: usize = 60;

/// A struct whose fields are a capability's inputs, and whose doc comments describe them.
pub trait Input: DeserializeOwned + JsonSchema + 'static {
    /// The field that holds a path relative to the source's root.
    const PATH: Option<&'static str> = None;
    /// The fields whose values stay out of the audit.
    const PRIVATE: &'static [&'static str] = &[];
    /// The field that may hold a password.
    const PASSWORD: Option<&'static str> = None;

    /// Refuses input that has the right types but could never run. The gateway calls it too, so it
    /// must do no I/O.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// The input of a capability that takes no fields.
#[derive(Deserialize, JsonSchema)]
pub struct NoInput {}

impl Input for NoInput {}

pub fn check_length(field: &str, text: &str, max_chars: usize) -> Result<(), Failure> {
    if text.chars().count() > max_chars {
        return Err(invalid(field, format!("is over the limit of {max_chars} characters")));
    }
    Ok(())
}

/// `problem` ends the sentence: "must not be empty".
pub fn invalid(field: &str, problem: impl Display) -> Failure {
    Failure::new(Reason::InvalidInput, format!("{} {problem}.", subject(field)))
}

/// Names the field in a failure that has a reason of its own.
pub fn refused(field: &str, Failure { reason, message, .. }: Failure) -> Failure {
    Failure::new(reason, format!("{} is refused. {message}", subject(field)))
}

fn subject(field: &str) -> String {
    format!("The field `{field}`")
}

/// Public for an input that is part of another.
pub struct InputParser {
    fields: Vec<InputField>,
}

struct InputField {
    name: String,
    required: bool,
}

impl InputParser {
    pub fn new(schema: &Value) -> Self {
        let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let fields = names.map(|name| InputField {
            name: name.clone(),
            required: super::schema::is_required(schema.get("required"), name),
        });
        Self { fields: fields.collect() }
    }

    pub fn takes(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }

    pub fn parse_json<I: Input>(&self, json: &Json) -> Result<I, Failure> {
        let value = json.parse().map_err(|error| {
            Failure::new(Reason::InvalidInput, format!("The input is not JSON: {error}."))
        })?;
        self.parse(&value)
    }

    pub fn parse<I: Input>(&self, value: &Value) -> Result<I, Failure> {
        let object = self.check_names(value)?;
        // An error that passes through serde would lose its reason.
        if let Some(field) = I::PATH
            && let Some(Value::String(text)) = object.get(field)
        {
            RelativePath::parse(text).map_err(|failure| refused(field, failure))?;
        }
        let mut given = Vec::from_iter(object.iter().filter(|(_, value)| !value.is_null()));
        loop {
            let failure = match typed(&given, value) {
                Ok(input) => return Ok(input),
                Err(failure) => failure,
            };
            // Some models fill every optional field with `""`. It is left out only once its field has
            // refused it, so a field in which it has a meaning, such as a guard, keeps it.
            let is_filler = |(name, value): &(&String, &Value)| {
                value.as_str() == Some("")
                    && failure.message.starts_with(&subject(name))
                    && self.fields.iter().any(|field| field.name == **name && !field.required)
            };
            let Some(filler) = given.iter().position(is_filler) else { return Err(failure) };
            given.remove(filler);
        }
    }

    /// An unknown field is refused because it would appear on the approval card and do nothing.
    fn check_names<'a>(&self, value: &'a Value) -> Result<&'a Map<String, Value>, Failure> {
        // serde alone would fill a struct from an array, by position.
        let Value::Object(object) = value else {
            let message = format!("The input must be a JSON object. {}", self.describe_fields());
            return Err(Failure::new(Reason::InvalidInput, message));
        };
        if let Some(name) = object.keys().find(|name| !self.takes(name)) {
            let name: String = name.escape_debug().take(QUOTED_NAME_CHARS).collect();
            let message = format!("The field `{name}` is unknown. {}", self.describe_fields());
            return Err(Failure::new(Reason::InvalidInput, message));
        }
        let is_absent = |name: &str| object.get(name).is_none_or(Value::is_null);
        match self.fields.iter().find(|field| field.required && is_absent(&field.name)) {
            Some(field) => Err(invalid(&field.name, "is required")),
            None => Ok(object),
        }
    }

    fn describe_fields(&self) -> String {
        if self.fields.is_empty() {
            return "This capability takes no fields.".into();
        }
        let names: Vec<_> = self.fields.iter().map(|field| format!("`{}`", field.name)).collect();
        format!("This capability takes {}.", names.join(", "))
    }
}

/// The input that has the `given` fields of `whole`.
fn typed<I: Input>(given: &[(&String, &Value)], whole: &Value) -> Result<I, Failure> {
    let given = MapDeserializer::new(given.iter().map(|&(name, value)| (name.as_str(), value)));
    let input: I = serde_path_to_error::deserialize(given).map_err(|error| {
        let field = error.path().to_string();
        match path_failure(&error, whole) {
            Some(failure) => refused(&field, failure),
            None => invalid(&field, problem(error.inner())),
        }
    })?;
    input.check()?;
    Ok(input)
}

/// The failure of a [`RelativePath`], of which serde has kept only the message.
fn path_failure(
    error: &serde_path_to_error::Error<serde_json::Error>,
    whole: &Value,
) -> Option<Failure> {
    let value = error.path().iter().try_fold(whole, |value, segment| match segment {
        Segment::Seq { index } => value.get(index),
        Segment::Map { key } | Segment::Enum { variant: key } => value.get(key),
        Segment::Unknown => None,
    })?;
    let failure = RelativePath::parse(value.as_str()?).err()?;
    error.inner().to_string().contains(&failure.message).then_some(failure)
}

/// serde quotes the value that it refused, which may be private or huge, so keep only what it
/// expected. Our own types word their errors for [`invalid`] already.
fn problem(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.rsplit_once(", expected ") {
        Some((_, expected)) => format!("must be {expected}"),
        None => text,
    }
}
