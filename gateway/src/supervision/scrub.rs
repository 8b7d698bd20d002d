//! Masks known secrets in all that a worker sends, before any other part of the gateway sees it.
//!
//! This stops a program or server that repeats its key, also in a URL. It cannot stop one that
//! encodes it in another way.

use std::mem;

use plexus_policy::{Source, may_hold_credential};
use plexus_protocol::{
    call::{CallOutput, Condition},
    codec::Json,
    failure::Failure,
    frame::WorkerResponse,
    mask::SECRET as MASK,
    preview::{Preview, PreviewOutcome},
    seen::SeenItem,
};
use serde_json::Value;

use super::spellings;

/// A shorter secret, such as a local model's placeholder, turns up inside ordinary words.
const MIN_DISTINCT_BYTES: usize = 8;

/// How PNG, JPEG, GIF and WebP start in base64.
const PICTURE_STARTS: [&str; 4] = ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR"];
const MIN_PICTURE_BYTES: usize = 64;

/// The texts to mask. `None`, which masks nothing, for a source that takes no key and has no secret.
#[derive(Clone)]
pub struct Scrubber(Option<Vec<String>>);

impl Scrubber {
    pub fn of(source: &Source) -> Self {
        let takes_keys = source.kind.settings.iter().any(|setting| setting.shape.takes_keys());
        if !takes_keys && source.supplied.secrets.is_empty() {
            return Self(None);
        }
        let stored = source.supplied.secrets.values().map(|(secret, _)| secret);
        let secrets = stored.chain(&source.plan.masked).map(|secret| secret.expose());
        // A jailed program may put a key in a host's name, which is then printed in lower case.
        let may_be_in_host =
            |secret: &&str| source.plan.jail.is_some() && secret.trim().len() >= MIN_DISTINCT_BYTES;
        let lower = Vec::from_iter(secrets.clone().filter(may_be_in_host).map(str::to_lowercase));
        Self::with_secrets(secrets.chain(lower.iter().map(String::as_str)))
    }

    fn with_secrets<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let secrets = secrets.map(str::trim).filter(|secret| !secret.is_empty());
        // A program that prints JSON escapes the secret, and a web page collapses its spaces.
        let collapsed = |secret: &str| Vec::from_iter(secret.split_whitespace()).join(" ");
        let mut forms: Vec<_> =
            secrets.flat_map(|s| [escaped(s), s.to_owned(), collapsed(s)]).collect();
        // Longest first, because one secret may be part of another.
        forms.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        forms.dedup();
        Self(Some(forms))
    }

    pub fn in_lower_case(self) -> Self {
        Self(self.0.map(|forms| forms.iter().map(|form| form.to_lowercase()).collect()))
    }

    pub fn condition(&self, condition: &mut Condition) {
        match condition {
            Condition::Good(text)
            | Condition::Unavailable(text)
            | Condition::NewCertificate { detail: text, .. } => self.text(text),
            Condition::Normal | Condition::ToolsVersion(_) | Condition::Stale => {}
        }
    }

    pub fn text(&self, text: &mut String) {
        let Some(forms) = &self.0 else { return };
        if is_picture(text) {
            return;
        }
        for form in forms {
            if spellings::find(text, form).next().is_some() {
                *text = masked(text, form);
            }
        }
        if may_hold_credential(text) {
            *text = plexus_policy::scrub(text).into_owned();
        }
    }

    pub fn answer(&self, answer: &mut WorkerResponse) {
        match answer {
            _ if self.0.is_none() => {}
            WorkerResponse::Output(CallOutput { value, audit, receipt: _, seen }) => {
                for SeenItem { id, title } in &mut seen.items {
                    title.iter_mut().chain([id]).for_each(|text| self.text(text));
                }
                audit.iter_mut().chain([value]).for_each(|json| self.json(json));
            }
            WorkerResponse::Failed(Failure { message, audit, reason: _, receipt: _ }) => {
                self.text(message);
                audit.iter_mut().for_each(|json| self.json(json));
            }
            WorkerResponse::Preview(outcome) => {
                let PreviewOutcome { preview, refusal, .. } = &mut **outcome;
                refusal.iter_mut().for_each(|failure| self.text(&mut failure.message));
                let Preview { summary, facts, diff, text, warnings, .. } = preview;
                let facts = facts.iter_mut().flat_map(|fact| [&mut fact.label, &mut fact.value]);
                let texts = facts.chain([summary]).chain(diff).chain(text).chain(warnings);
                texts.for_each(|text| self.text(text));
            }
            WorkerResponse::Diagnosed(findings) => {
                findings.iter_mut().for_each(|finding| self.text(&mut finding.detail));
            }
            WorkerResponse::Listed(json) | WorkerResponse::History(json) => self.json(json),
            WorkerResponse::Items(answers) => {
                let failures = answers.iter_mut().filter_map(|answer| answer.as_mut().err());
                failures.for_each(|failure| self.text(&mut failure.message));
            }
            WorkerResponse::Probed(_)
            | WorkerResponse::Rechecked(_)
            | WorkerResponse::Located(_)
            | WorkerResponse::SignIn(_)
            | WorkerResponse::Stale => {}
        }
    }

    /// Most replies hold no secret, and are never parsed.
    fn json(&self, json: &mut Json) {
        let raw = String::from_utf8_lossy(&json.0);
        let holds = |form: &String| {
            let in_json = escaped(form);
            // A URL may encode a quote and leave a backslash, which only parsing sorts out.
            (in_json != *form && raw.contains('%'))
                || spellings::find(&raw, &in_json).next().is_some()
        };
        if !self.0.iter().flatten().any(holds) && !may_hold_credential(&raw) {
            return;
        }
        // What does not parse cannot be cleaned. Emptied, it counts as a malformed reply.
        *json = json.parse().map_or(Json(Vec::new()), |mut value| {
            self.value(&mut value);
            Json::from(&value)
        });
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                for (mut key, mut member) in mem::take(members) {
                    // A short secret must not rename a field such as `ok`.
                    if key.len() >= MIN_DISTINCT_BYTES {
                        self.text(&mut key);
                    }
                    self.value(&mut member);
                    members.insert(key, member);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// A short secret turns up by chance between the `+` and `/` of base64, and a mask would break it.
fn is_picture(text: &str) -> bool {
    text.len() >= MIN_PICTURE_BYTES
        && PICTURE_STARTS.iter().any(|start| text.starts_with(start))
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn masked(text: &str, secret: &str) -> String {
    let (mut clean, mut copied) = (String::new(), 0);
    for found in spellings::find(text, secret) {
        if secret.len() >= MIN_DISTINCT_BYTES || !spellings::is_in_a_word(text, &found) {
            clean.extend([&text[copied..found.start], MASK]);
            copied = found.end;
        }
    }
    clean + &text[copied..]
}

#[cfg(test)]
mod tests {
    use plexus_protocol::{call::Finding, failure::Reason, preview::Fact, seen::Seen};
    use serde_json::json;

    use super::*;
    use crate::random::OsRandom;

    fn scrubbed(secret: &str, value: &Value) -> Value {
        let mut json = Json::from(value);
        Scrubber::with_secrets([secret].into_iter()).json(&mut json);
        json.parse().unwrap()
    }

    #[test]
    fn a_secret_goes_from_any_depth_and_in_its_escaped_form() {
        let secret = "hush\"hush\\é";
        let printed = json!({ "key": secret }).to_string();
        let value = json!({ "a": [{ secret: format!("x{secret}y") }], "b": printed, "c": 1 });
        let clean = json!({ "a": [{ MASK: "x[secret]y" }], "b": r#"{"key":"[secret]"}"#, "c": 1 });
        assert_eq!(scrubbed(&format!("{secret}\n"), &value), clean);
        assert_eq!(
            scrubbed(secret, &json!(plexus_policy::Credential::OwnerKey.mint(&OsRandom))),
            "plx_live_…"
        );
    }

    #[test]
    fn a_short_secret_goes_only_where_it_stands_alone() {
        let value = json!({ "ok": "a book, key=ok" });
        assert_eq!(scrubbed("ok", &value), json!({ "ok": "a book, key=[secret]" }));
    }

    #[test]
    fn a_secret_goes_however_a_url_or_a_page_spells_it() {
        for (secret, spelled) in [
            ("open sesame", "open+sesame"),
            ("open  sesame", "open sesame"),
            ("é+ 'a'&100%", "%C3%A9%2B+%27a%27%26100%25"),
            ("é+ 'a'&100%", "%c3%a9%2b%20'a'%26100%25"),
            ("é+ 'a'&100%", "é+%20%27a%27&100%"),
            ("say \"a\\b\"", "say%20%22a\\b%22"),
            ("50%25 off", "50%25 off"),
            ("50%25 off", "50%2525+off"),
            ("p@ss", "p%40ss"),
        ] {
            let said = |word: &str| json!([format!("/in?pw={word}&é"), format!("pw%3D{word}")]);
            assert_eq!(scrubbed(secret, &said(spelled)), said(MASK), "{spelled}");
        }
        let near = json!("p%41ss p%4 xp%40ss %");
        assert_eq!(scrubbed("p@ss", &near), near);
    }

    #[test]
    fn a_picture_stays_whole_though_a_secret_is_among_its_letters() {
        for (secret, start) in [("ok", "iVBORw0KGgo"), ("9j", "/9j/"), ("AAAAAAAA", "/9j/")] {
            let picture = format!("{start}{}+ok/A==", "A".repeat(64));
            let said = |word| json!({ "imageBase64": picture, "images": [{ "data": picture }], "title": word });
            assert_eq!(scrubbed(secret, &said(secret)), said(MASK));
        }
        let prose = |word| json!(format!("/9j/{} is {word}", "A".repeat(64)));
        assert_eq!(scrubbed("ok", &prose("ok")), prose(MASK));
    }

    #[test]
    fn every_kind_of_answer_is_scrubbed() {
        let answers = |said: &str| {
            let (text, json) = (|| said.to_owned(), || Json::from(&json!(said)));
            let preview = Preview {
                summary: text(),
                facts: vec![Fact { label: text(), value: text() }],
                diff: Some(text()),
                text: Some(text()),
                warnings: vec![text()],
                ..Preview::default()
            };
            let mut seen = Seen::default();
            seen.add(said, Some(said));
            [
                WorkerResponse::Output(CallOutput {
                    value: json(),
                    audit: Some(json()),
                    receipt: None,
                    seen,
                }),
                WorkerResponse::Preview(PreviewOutcome::new(preview, None).into()),
                WorkerResponse::Failed(Failure {
                    audit: Some(json()),
                    ..Failure::new(Reason::Upstream, said)
                }),
                WorkerResponse::Diagnosed(vec![Finding::of("try", Ok(text()))]),
            ]
        };
        let (scrubber, mut said) =
            (Scrubber::with_secrets(["hush-hush"].into_iter()), answers("hush-hush"));
        said.iter_mut().for_each(|answer| scrubber.answer(answer));
        assert_eq!(said, answers(MASK));
    }
}
