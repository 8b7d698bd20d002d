//! The hosts that one proxy has refused: the gateway is told, and the source can ask.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_protocol::{
    launch, mask,
    network::{RefusalCause, RefusedHost},
};

const KEPT: usize = 5;
/// A shorter secret turns up inside ordinary words, so it is masked only as a whole word.
const MIN_DISTINCT_BYTES: usize = 8;
/// Each host is reported once in a period, and only so many are.
const PERIOD: Duration = Duration::from_secs(10 * 60);
const REPORTS_PER_PERIOD: usize = 64;

#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    latest: VecDeque<(String, Instant)>,
    reported: HashSet<RefusedHost>,
    period_began: Option<Instant>,
    /// Longest first, since one may be part of another.
    lower_case_secrets: Vec<String>,
}

impl Refusals {
    /// A host's name is put in lower case, where the gateway would not recognize these.
    pub fn set_secrets<'a>(&self, secrets: impl IntoIterator<Item = &'a String>) {
        let changed =
            secrets.into_iter().filter(|it| it.contains(|c: char| c.is_ascii_uppercase()));
        let mut forms = Vec::from_iter(changed.map(|it| it.trim().to_ascii_lowercase()));
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        self.0.lock().lower_case_secrets = forms;
    }

    /// Masks the secrets as a host's name would hold them.
    pub fn masked(&self, text: &str) -> String {
        let state = self.0.lock();
        state.lower_case_secrets.iter().fold(text.into(), |text, secret| masked(&text, secret))
    }

    pub(super) fn add(&self, host: &RefusedHost) {
        let shown = self.masked(&host.origin);
        let mut state = self.0.lock();
        state.latest.retain(|(origin, _)| *origin != shown);
        state.latest.push_front((shown, Instant::now()));
        state.latest.truncate(KEPT);
        if state.period_began.is_none_or(|began| began.elapsed() >= PERIOD) {
            state.period_began = Some(Instant::now());
            state.reported.clear();
        }
        if state.reported.len() < REPORTS_PER_PERIOD && state.reported.insert(host.clone()) {
            drop(state);
            launch::report(host);
        }
    }

    /// A sentence for an agent about the last few that were refused within this time, if any were.
    pub fn within(&self, time: Duration) -> Option<String> {
        let state = self.0.lock();
        let recent = state.latest.iter().filter(|(_, at)| at.elapsed() <= time);
        let origins = Vec::from_iter(recent.map(|(origin, _)| origin.as_str())).join(", ");
        (!origins.is_empty()).then(|| format!("Plexus kept it from reaching {origins}. {REMEDY}"))
    }
}

fn masked(text: &str, secret: &str) -> String {
    let (mut result, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let end = at + secret.len();
        let is_in_word = text[..at].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= MIN_DISTINCT_BYTES || !is_in_word {
            result.extend([&text[from..at], mask::SECRET]);
            from = end;
        }
    }
    result + &text[from..]
}

const REMEDY: &str = "Only the owner can allow a host, in the source's `domains`.";

/// What the jailed program is told.
pub(super) fn explain(RefusedHost { origin, cause }: &RefusedHost) -> String {
    match cause {
        RefusalCause::NotListed => {
            format!("Plexus refused {origin}, which is not listed. {REMEDY}")
        }
        RefusalCause::Private { .. } => {
            format!("Plexus refused {origin}, which has a private address. {REMEDY}")
        }
        RefusalCause::Gateway => format!("Plexus refused {origin}, which has the gateway's port."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_in_a_hosts_name_is_masked_in_lower_case() {
        let refusals = Refusals::default();
        refusals.set_secrets(&["Hush-HUSH-1".into(), "Exam".into()]);
        let origin = "https://ahush-hush-1.exam.example.org".into();
        refusals.add(&RefusedHost { origin, cause: RefusalCause::NotListed });
        let sentence = refusals.within(Duration::MAX).unwrap();
        assert!(sentence.contains(" https://a[secret].[secret].example.org. "), "{sentence}");
    }
}
