//! What a form would send, and where, as a card shows it.

use plexus_kit::prelude::*;
use url::Url;

const SHOWN_VALUES: usize = 200;

#[derive(Deserialize)]
pub struct Submission {
    method: String,
    address: String,
    values: Vec<SentValue>,
    /// The form as it is, and as it was before each action on it that the owner approved.
    pub states: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SentValue {
    label: String,
    value: String,
    is_hidden: bool,
}

impl Submission {
    pub fn destination(&self) -> String {
        match self.method.as_str() {
            "DIALOG" => "The page's own script".into(),
            method => format!("{method} {}", self.address),
        }
    }

    pub fn add_to(&self, card: &mut Preview, page_url: &str) {
        card.facts.push(fact("Submits to", self.destination()));
        // The quotes keep a page's label from passing for one of the card's own.
        let facts = self.values.iter().take(SHOWN_VALUES).map(|sent| {
            let hidden = if sent.is_hidden { "Hidden field " } else { "" };
            fact(&format!("{hidden}\u{201c}{}\u{201d}", sent.label), &sent.value)
        });
        card.facts.extend(facts);
        if self.values.len() > SHOWN_VALUES {
            let count = self.values.len();
            card.warnings
                .push(format!("Only {SHOWN_VALUES} of the form's {count} values are shown."));
        }
        let origin = |url| Url::parse(url).ok().filter(Url::has_host).map(|url| url.origin());
        if let Some(other) =
            origin(&self.address).filter(|it| Some(it) != origin(page_url).as_ref())
        {
            let other = other.ascii_serialization();
            card.warnings.push(format!("The form goes to another site: {other}"));
        }
    }
}
