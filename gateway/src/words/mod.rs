//! Turns the words of a command line into a capability's input.

mod schema;

use plexus_policy::clip;
use plexus_wire::Words;
use serde_json::{Map, Value};

pub use self::schema::{SchemaField, fields};

/// How much of a word an error quotes.
const QUOTED_CHARS: usize = 200;
/// The same where several are listed.
const SHOWN_CHARS: usize = 40;
/// More before a `=` is no name of a field.
const NAME_BYTES: usize = 40;

pub fn usage(id: &str, inputs: &[SchemaField]) -> String {
    let word = |field: &SchemaField| match field.required {
        true => format!(" <{}>", field.name),
        false => format!(" [{}]", field.name),
    };
    format!("plexus {id}{}", inputs.iter().map(word).collect::<String>())
}

/// Unnamed values fill the fields that are still open, in declared order.
pub(crate) fn build(
    fields: &[SchemaField],
    mut input: Map<String, Value>,
    Words { values, literals, piped }: &Words,
) -> Result<Map<String, Value>, String> {
    if let Some((key, text)) = piped {
        let field = fields.iter().find(|field| field.name == *key);
        let unknown = || format!("There is no `{}`.", clip(key, QUOTED_CHARS));
        set(&mut input, field.ok_or_else(unknown)?, text)?;
    }
    let mut unnamed = Vec::new();
    for word in values {
        match named(fields, word)? {
            // What starts like JSON is never an item, or a slip in it would pass unnoticed.
            Some((field, item))
                if field.is_list_of_texts && !item.trim_start().starts_with('[') =>
            {
                let list = input.entry(&field.name).or_insert(Value::Array(Vec::new()));
                let twice = || format!("`{}` is given twice.", field.name);
                list.as_array_mut().ok_or_else(twice)?.push(item.into());
            }
            Some((field, value)) => set(&mut input, field, value)?,
            None => unnamed.push(word),
        }
    }
    let named_until = unnamed.len();
    for (index, word) in unnamed.into_iter().chain(literals).enumerate() {
        let open = fields.iter().find(|field| !input.contains_key(&field.name));
        if index < named_until {
            refuse_unknown_name(word, open)?;
        }
        let spare = || {
            format!(
                "`{}` is one value too many. Quote a value that has spaces.",
                clip(word, QUOTED_CHARS)
            )
        };
        set(&mut input, open.ok_or_else(spare)?, word)?;
    }
    match fields.iter().find(|field| field.required && !input.contains_key(&field.name)) {
        Some(missing) => Err(format!("`{}` is required.", missing.name)),
        None => Ok(input),
    }
}

/// Says which field each unnamed value fills, if there are several: they may be the words of one
/// phrase. `given` names the fields that were filled in other ways.
pub fn describe_unnamed(
    fields: &[SchemaField],
    given: &[String],
    (values, literals): (&[String], &[String]),
) -> Option<String> {
    let (mut taken, mut unnamed) = (Vec::from_iter(given), Vec::new());
    for word in values {
        match named(fields, word).ok()? {
            Some((field, _)) => taken.push(&field.name),
            None => unnamed.push(word),
        }
    }
    let open = fields.iter().filter(|field| !taken.contains(&&field.name));
    let placed = unnamed.into_iter().chain(literals).zip(open);
    let placed =
        placed.map(|(word, field)| format!("`{}` as `{}`", clip(word, SHOWN_CHARS), field.name));
    let placed = Vec::from_iter(placed);
    (placed.len() > 1).then(|| {
        format!("The values were taken in order: {}. Put a phrase in quotes, and give any other value as key=value.", placed.join(", "))
    })
}

fn set(input: &mut Map<String, Value>, field: &SchemaField, word: &str) -> Result<(), String> {
    let SchemaField { name, .. } = field;
    let wrong =
        || format!("`{name}` takes {}, not `{}`.", field.type_in_words(), clip(word, QUOTED_CHARS));
    match input.insert(name.clone(), field.read(word).ok_or_else(wrong)?) {
        Some(_) => Err(format!("`{name}` is given twice.")),
        None => Ok(()),
    }
}

/// Otherwise `text=hello` would be written into a file, or looked up as a mailbox. Fields start in
/// lower case, so `E=mc2` may be the value of a required one, and so may base64 with its padding.
fn refuse_unknown_name(word: &str, open: Option<&SchemaField>) -> Result<(), String> {
    let Some((key, value)) = word.split_once('=') else { return Ok(()) };
    let is_name = key.len() <= NAME_BYTES
        && key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    let may_be_value = key.starts_with(char::is_uppercase) || matches!(value, "" | "=");
    match open {
        _ if !is_name => Ok(()),
        Some(field) if field.required && may_be_value => Ok(()),
        Some(SchemaField { name, .. }) => Err(format!(
            "There is no `{key}`. If the whole word is a value, write `{name}=` before it, or put it after `--`."
        )),
        None => Err(format!("There is no `{key}`.")),
    }
}

/// The field that a word names, and its value. A near miss is refused.
fn named<'a>(
    fields: &'a [SchemaField],
    word: &'a str,
) -> Result<Option<(&'a SchemaField, &'a str)>, String> {
    let Some((key, value)) = word.split_once('=') else { return Ok(None) };
    if let Some(field) = fields.iter().find(|field| field.name == key) {
        return Ok(Some((field, value)));
    }
    let near = |field: &&SchemaField| {
        let distance = || strsim::osa_distance(&field.name.to_lowercase(), &key.to_lowercase());
        // A text of megabytes may hold a `=` too.
        field.name.len() > 2 && key.len() <= 2 * field.name.len() && distance() <= 1
    };
    match fields.iter().find(near) {
        Some(SchemaField { name, .. }) => Err(format!(
            "There is no `{key}`; did you mean `{name}`? If the word is a value, put it after `--`."
        )),
        None => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn input(words: &[&str], literals: &[&str]) -> Result<Value, String> {
        let schema = json!({
            "required": ["query"],
            "properties": {
                "query": {"type": "string"},
                "limit": {"type": ["integer", "null"]},
                "exact": {"anyOf": [{"$ref": "#/$defs/Exact"}, {"type": "null"}]},
                "tags": {"type": "array", "items": {"type": "string"}},
            },
            "$defs": {"Exact": {"type": "boolean"}},
        });
        let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
        let words = Words { values: owned(words), literals: owned(literals), piped: None };
        build(&fields(&schema), Map::new(), &words).map(Value::Object)
    }

    #[test]
    fn values_follow_the_schema_in_declared_order() {
        for (words, expected) in [
            (&["2023", "5", "true"][..], json!({"query": "2023", "limit": 5, "exact": true})),
            (&["5", "query=null"], json!({"query": "null", "limit": 5})),
            (&["a", "tags=x", "tags=7"], json!({"query": "a", "tags": ["x", "7"]})),
            (&["a", r#"tags=["x"]"#], json!({"query": "a", "tags": ["x"]})),
            (&["A=1"], json!({"query": "A=1"})),
            (&["aGk="], json!({"query": "aGk="})),
            (&["x = 1"], json!({"query": "x = 1"})),
            (&["https://a.test/?q=1"], json!({"query": "https://a.test/?q=1"})),
            (&["query=unread=true"], json!({"query": "unread=true"})),
            (&["query=limit=1"], json!({"query": "limit=1"})),
        ] {
            assert_eq!(input(words, &[]), Ok(expected));
        }
        assert_eq!(input(&[], &["x=1"]), Ok(json!({"query": "x=1"})));
        assert_eq!(input(&[], &["limit=1"]), Ok(json!({"query": "limit=1"})));
    }

    #[test]
    fn each_mistake_is_named() {
        for (words, cause) in [
            (&[][..], "`query` is required"),
            (&["a", "1.5"], "`limit` takes a whole number"),
            (&["a", "1", "yes"], "`exact` takes true or false"),
            (&["a", "1", "true", "[]", "b"], "one value too many"),
            (&["a", "1", "true", "b"], "`tags` takes a JSON array"),
            (&["a", "tags=[x]"], "`tags` takes a JSON array"),
            (&["query=a", "query=b"], "given twice"),
            (&["text=a"], "There is no `text`. If the whole word is a value, write `query=`"),
            (&["unread=true", "a"], "There is no `unread`"),
            (&["a", "MAX=5"], "There is no `MAX`"),
            (&["a", "1", "true", "[]", "max=5"], "There is no `max`"),
            (&["a", r#"tags=[0.10000000000000000001]"#], "`tags` takes a JSON array"),
            (&["qeury=a"], "did you mean `query`"),
        ] {
            let error = input(words, &[]).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
