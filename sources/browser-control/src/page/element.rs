//! The element that an action targets: how its preview names it, and tying an approval to it.

use plexus_kit::prelude::*;
use plexus_protocol::preview::{FINGERPRINT_DETAIL, split_fingerprint};
use sha2::{Digest, Sha256};

use super::{action::DialogInput, picture, script::script, submission::Submission};
use crate::driver::WebPage;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetElement {
    kind: String,
    pub label: String,
    /// The text of its row in a list or table, where each row has the same buttons.
    pub row: String,
    /// Of a link.
    address: String,
    pub is_secret: bool,
    #[serde(default)]
    pub takes_files: bool,
    /// What its last action asked in dialogs.
    pub questions: Vec<String>,
    /// Set if the action would submit a form.
    pub submission: Option<Submission>,
    /// Its document's `timeOrigin`, since a node's id is unique only within one process.
    document: f64,
    #[serde(skip)]
    pub node: Value,
}

impl TargetElement {
    /// By `selector`, else at `x` and `y`, else the element that has the focus.
    pub fn of(page: &WebPage, target: &Value) -> Result<Self, Failure> {
        let element = script!("describe").run(page, target.clone())?;
        Ok(Self { node: page.node_id("() => globalThis.described.element.deref()")?, ..element })
    }

    pub fn description(&self) -> String {
        match self.label.as_str() {
            "" => format!("an unlabelled {}", self.kind),
            label => format!("the {} \u{201c}{label}\u{201d}", self.kind),
        }
    }

    /// Adds the page and the element to a card.
    pub fn previewed(
        &self,
        page: &WebPage,
        mut card: Preview,
        dialog: DialogInput,
    ) -> Result<PreviewOutcome, Failure> {
        card.facts.push(fact("Element", self.description()));
        self.add_details_to(&mut card, page, dialog);
        card_for(page, card, &[self], dialog)
    }

    pub fn add_details_to(&self, card: &mut Preview, page: &WebPage, dialog: DialogInput) {
        card.facts.extend((!self.row.is_empty()).then(|| fact("In the row", &self.row)));
        card.facts.extend((!self.address.is_empty()).then(|| fact("Leads to", &self.address)));
        dialog.add_to(card, &self.questions);
        self.submission.iter().for_each(|submission| submission.add_to(card, page.url()));
    }

    /// What a card says of it, but for the form's values.
    pub fn wording(&self) -> Value {
        // A page's title is a name for it, and changes as it counts unread mail.
        let label = Some(&self.label).filter(|_| self.kind != "page");
        json!([
            self.kind,
            label,
            self.address,
            self.submission.as_ref().and_then(Submission::destination)
        ])
    }
}

/// Completes a card with its page and a picture. The fingerprint has a line for the page and one
/// for the elements. The values of a form follow as its detail, since an earlier card that is
/// approved with this one may change them.
pub fn card_for(
    page: &WebPage,
    mut card: Preview,
    elements: &[&TargetElement],
    dialog: DialogInput,
) -> Result<PreviewOutcome, Failure> {
    card.picture = picture::of_described(page);
    let PreviewOutcome { preview, fingerprint, .. } = page.previewed(card)?;
    let form = form_digests(elements).next().map(|it| format!("{FINGERPRINT_DETAIL}{it}"));
    let rest = format!("\n{}{}", elements_digest(elements, dialog), form.unwrap_or_default());
    Ok(PreviewOutcome::new(preview, fingerprint.map(|page| page + &rest)))
}

/// Refuses an approved call if these are no longer the elements on its card.
pub fn check_approved(
    page: &WebPage,
    elements: &[&TargetElement],
    dialog: DialogInput,
) -> Result<(), Failure> {
    let Some(approved) = &page.context().call.fingerprint else { return Ok(()) };
    let (lines, form) = split_fingerprint(approved);
    if lines.lines().nth(1) != Some(&elements_digest(elements, dialog)) {
        return Err(changed_since_approval("The element"));
    }
    if !form.is_empty() && !form_digests(elements).any(|digest| digest == form) {
        return Err(changed_since_approval("What the form holds"));
    }
    Ok(())
}

/// For an approved call, an element that cannot be found is one that has changed.
pub fn as_changed(page: &WebPage, failure: Failure) -> Failure {
    let is_lost =
        matches!(failure.reason, Reason::NotFound | Reason::Ambiguous | Reason::ChangedSinceRead);
    if is_lost && page.context().call.fingerprint.is_some() {
        return changed_since_approval("The element");
    }
    failure
}

/// The element on an approved call's card. It marks `target`, so that the script that acts checks
/// it again in the same instant as it does so.
pub fn approved_element(
    page: &WebPage,
    target: &mut Value,
    dialog: DialogInput,
) -> Result<Option<TargetElement>, Failure> {
    if page.context().call.fingerprint.is_none() {
        return Ok(None);
    }
    let element = TargetElement::of(page, target).map_err(|failure| as_changed(page, failure))?;
    check_approved(page, &[&element], dialog)?;
    target["isApproved"] = true.into();
    Ok(Some(element))
}

fn elements_digest(elements: &[&TargetElement], dialog: DialogInput) -> String {
    let parts = elements.iter().map(|it| {
        json!([
            it.document,
            it.node,
            it.wording(),
            it.row,
            dialog.accepts().then_some(&it.questions)
        ])
    });
    hex::encode(Sha256::digest(Value::from_iter(parts).to_string()))
}

fn form_digests<'a>(elements: &'a [&TargetElement]) -> impl Iterator<Item = String> + 'a {
    let states = elements.iter().flat_map(|it| &it.submission).flat_map(|form| &form.states);
    states.map(|state| hex::encode(Sha256::digest(state)))
}
