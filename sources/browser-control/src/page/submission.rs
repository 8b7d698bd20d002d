//! What a form would send, and where, as a card shows it.

use plexus_kit::prelude::*;
use url::Url;

const SHOWN_VALUES: usize = 200;

#[derive(Deserialize)]
pub struct Submission {
    /// `None` if only a script could send the form.
    destination: Option<Destination>,
    values: Vec<SentValue>,
    /// The form as it is, and as it was before each action on it that the owner approved.
    pub states: Vec<String>,
}

#[derive(Deserialize)]
struct Destination {
    method: String,
    address: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SentValue {
    label: String,
    value: String,
    is_hidden: bool,
    /// Differs whenever the field would send something else.
    state: String,
}

impl Submission {
    pub fn destination(&self) -> Option<String> {
        self.destination.as_ref().map(|it| format!("{} {}", it.method, it.address))
    }

    /// Whether a person would see the same values in both.
    pub fn shows_same_as(&self, other: &Self) -> bool {
        let [own, other] =
            [self, other].map(|it| it.values.iter().filter(|it| !it.is_hidden).map(|it| &it.state));
        own.eq(other)
    }

    pub fn add_to(&self, card: &mut Preview, page_url: &str) {
        card.facts.push(match self.destination() {
            Some(destination) => fact("Submits to", destination),
            None => fact("In a form", "The page's script decides whether it is sent, and where"),
        });
        // The quotes keep a page's label from passing for one of the card's own.
        let facts = self.values.iter().take(SHOWN_VALUES).map(|sent| {
            let hidden = if sent.is_hidden { "Hidden field " } else { "" };
            match sent.label.as_str() {
                "" => fact("An unlabelled field", &sent.value),
                label => fact(&format!("{hidden}\u{201c}{label}\u{201d}"), &sent.value),
            }
        });
        card.facts.extend(facts);
        if self.values.len() > SHOWN_VALUES {
            let count = self.values.len();
            card.warnings
                .push(format!("Only {SHOWN_VALUES} of the form's {count} values are shown."));
        }
        let origin = |url| Url::parse(url).ok().filter(Url::has_host).map(|url| url.origin());
        let sent_to = self.destination.as_ref().and_then(|it| origin(&it.address));
        if let Some(other) = sent_to.filter(|it| Some(it) != origin(page_url).as_ref()) {
            let other = other.ascii_serialization();
            card.warnings.push(format!("The form goes to another site: {other}"));
        }
    }
}
