//! Limits on the inputs that a grant or a token covers.

mod satisfiable;

use plexus_protocol::{
    call::CallConstraints, capability::Capability, origin::OriginPattern, path::RelativePath,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::prelude::*;

const PATH: &str = "path";

/// All parts must hold. An unknown part is refused, since ignoring it would widen the grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Constraint {
    #[serde(skip_serializing_if = "Option::is_none")]
    path_prefix: Option<PathPrefix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    allow: Option<AllowedValues>,
    #[serde(default, rename = "match", skip_serializing_if = "Vec::is_empty")]
    matches: Vec<Match>,
    /// Only the worker knows which page is open, so it alone checks these.
    #[serde(skip_serializing_if = "Option::is_none")]
    origins: Option<Vec<OriginPattern>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PathPrefix {
    field: String,
    allow: Vec<RelativePath>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct AllowedValues {
    field: String,
    values: Vec<Scalar>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields)]
enum Match {
    Eq { field: String, value: Scalar },
    Prefix { field: String, value: String },
    In { field: String, values: Vec<Scalar> },
}

/// Never a list or an object, so a stored constraint has a small, fixed depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
struct Scalar(Value);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(_) | Value::Number(_) | Value::Bool(_) => Ok(Self(value)),
            _ => Err("expected a string, a number or a boolean"),
        }
    }
}

impl Constraint {
    /// Whether it has a part that this capability would silently ignore.
    pub fn is_misplaced_on(&self, capability: &Capability) -> bool {
        self.origins.is_some() && !capability.checks_origins
    }

    /// The folders and files to which it holds the field `path`.
    pub fn paths(&self) -> impl Iterator<Item = &RelativePath> {
        self.path_prefix.iter().filter(|rule| rule.field == PATH).flat_map(|rule| &rule.allow)
    }

    /// Checks the input as written. The worker checks the resolved path.
    pub fn holds(&self, input: &Value, capability: Option<&Capability>) -> bool {
        self.holds_with(self.path_prefix.as_ref(), input, capability)
    }

    /// As [`Self::holds`], for the owner's limit on a capability, which may narrow a search.
    pub fn holds_on(&self, capability: &Capability, input: &Value) -> bool {
        self.holds_with(
            self.path_prefix.as_ref().filter(|it| !it.narrows_search(capability)),
            input,
            Some(capability),
        )
    }

    fn holds_with(
        &self,
        path_prefix: Option<&PathPrefix>,
        input: &Value,
        capability: Option<&Capability>,
    ) -> bool {
        let several = capability.and_then(|capability| capability.several_paths);
        let one_of = |(field, values): (&str, &[Scalar])| {
            member(input, field).is_some_and(|found| values.iter().any(|value| value.0 == *found))
        };
        let text = |field: &str| member(input, field).and_then(Value::as_str);
        let is_link = |field: &String| {
            capability.is_some_and(|it| it.takes_links && it.path_input.as_ref() == Some(field))
                && text(field)
                    .into_iter()
                    .flat_map(RelativePath::parse)
                    .any(|it| it.as_link().is_some())
        };
        let in_folder = |rule: &PathPrefix| match several.filter(|_| rule.field == PATH) {
            None => rule.allows(text(&rule.field)) || is_link(&rule.field),
            Some(several) => several.parts(input).iter().all(|part| {
                let named = several.inputs.iter().map(|field| &part[field]);
                named.filter(|path| !path.is_null()).all(|path| rule.allows(path.as_str()))
            }),
        };
        path_prefix.is_none_or(in_folder)
            && self.value_lists().all(one_of)
            && self.matches.iter().all(|rule| match rule {
                Match::Prefix { field, value } => text(field).is_some_and(|t| t.starts_with(value)),
                Match::Eq { .. } | Match::In { .. } => true,
            })
    }

    /// Adds what the worker must check again once symlinks are resolved.
    pub fn add_to(&self, bounds: &mut CallConstraints, capability: &Capability) {
        let on_path = |rule: &&PathPrefix| capability.path_input.as_ref() == Some(&rule.field);
        bounds.paths.extend(self.path_prefix.iter().filter(on_path).map(|it| it.allow.clone()));
        bounds.origins.extend(self.origins.clone());
        let is_on_other_input = |rule: &PathPrefix| !on_path(&rule) && rule.field != PATH;
        bounds.is_literal |= self.allow.is_some()
            || !self.matches.is_empty()
            || self.path_prefix.iter().any(is_on_other_input);
    }

    /// Whether [`Self::add_to`] passes all of it on.
    pub fn only_limits_paths(&self, capability: &Capability) -> bool {
        let on_path = |rule: &PathPrefix| capability.path_input.as_ref() == Some(&rule.field);
        self.allow.is_none() && self.matches.is_empty() && self.path_prefix.iter().all(on_path)
    }

    /// Adds what this limit on `read` means for the searches and listings of its source.
    pub fn narrow_listings(&self, bounds: &mut CallConstraints, read: &Capability) {
        bounds.listed_origins.extend(self.origins.clone().filter(|_| read.checks_origins));
        let is_path = |field: &str| read.path_input.as_deref() == Some(field);
        let folders = self.path_prefix.iter();
        let folders = folders.filter(|rule| is_path(&rule.field) || rule.narrows_search(read));
        bounds.listed_paths.extend(folders.map(|rule| rule.allow.clone()));
        for (_, values) in self.value_lists().filter(|(field, _)| is_path(field)) {
            let texts = values.iter().filter_map(|value| value.0.as_str());
            bounds.listed_exactly.push(texts.flat_map(RelativePath::parse).collect());
        }
        for rule in &self.matches {
            if let Match::Prefix { field, value } = rule
                && is_path(field)
            {
                bounds.listed_paths.push(Vec::from_iter(RelativePath::parse(value)));
            }
        }
    }

    /// Each field that is held to some values, with those.
    fn value_lists(&self) -> impl Iterator<Item = (&str, &[Scalar])> {
        let matches = self.matches.iter().filter_map(|rule| match rule {
            Match::Eq { field, value } => Some((&**field, core::slice::from_ref(value))),
            Match::In { field, values } => Some((&**field, &**values)),
            Match::Prefix { .. } => None,
        });
        self.allow.iter().map(|rule| (&*rule.field, &*rule.values)).chain(matches)
    }
}

impl PathPrefix {
    fn narrows_search(&self, capability: &Capability) -> bool {
        capability.finds_paths && self.field == PATH
    }

    /// Whether it is about other paths than the input of its name.
    fn names_no_input(&self, capability: &Capability) -> bool {
        self.field == PATH && (capability.finds_paths || capability.several_paths.is_some())
    }

    fn allows(&self, path: Option<&str>) -> bool {
        let path = path.and_then(|path| RelativePath::parse(path).ok());
        path.is_some_and(|path| self.allow.iter().any(|prefix| path.is_within(prefix)))
    }
}

/// A dotted field reaches into nested objects.
fn member<'a>(input: &'a Value, field: &str) -> Option<&'a Value> {
    field.split('.').try_fold(input, |value, key| value.as_object()?.get(key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(constraint: &Value, input: Value) -> bool {
        serde_json::from_value::<Constraint>(constraint.clone()).unwrap().holds(&input, None)
    }

    #[test]
    fn paths_compare_by_whole_normalised_segments() {
        let inbox = json!({"pathPrefix": {"field": "path", "allow": ["Inbox/"]}});
        assert!(holds(&inbox, json!({"path": "./Inbox//a.md"})));
        for path in
            [json!("Inbox2/a"), json!("Inbox/../a"), json!("/Inbox/a"), json!(1), json!(null)]
        {
            assert!(!holds(&inbox, json!({ "path": path })), "{path}");
        }
        assert!(!holds(&inbox, json!({})));
    }

    #[test]
    fn every_part_must_hold() {
        let all = json!({"allow": {"field": "a", "values": ["x", 2]}, "match": [
            {"field": "b.c", "op": "eq", "value": true},
            {"field": "d", "op": "prefix", "value": "re"},
            {"field": "e", "op": "in", "values": [1]},
        ]});
        let good = json!({"a": 2, "b": {"c": true}, "d": "read", "e": 1});
        assert!(holds(&all, good.clone()));
        for field in ["a", "b", "d", "e"] {
            let mut bad = good.clone();
            bad[field] = json!("other");
            assert!(!holds(&all, bad), "{field}");
        }
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for bad in [
            json!({"regex": "x"}),
            json!({"match": [{"field": "a", "op": "regex", "value": "x"}]}),
            json!({"match": [{"field": "a", "op": "eq"}]}),
            json!({"pathPrefix": {"field": "path", "allow": ["../x"]}}),
        ] {
            assert!(serde_json::from_value::<Constraint>(bad.clone()).is_err(), "{bad}");
        }
    }
}
