//! The element that an action targets: how its preview names it, and tying an approval to it.

use plexus_kit::prelude::*;
use sha2::{Digest, Sha256};

use super::{picture, script::script};
use crate::driver::WebPage;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetElement {
    kind: String,
    label: String,
    /// The text of its row in a list or table, where each row has the same buttons.
    row: String,
    pub is_secret: bool,
    /// Its document's `timeOrigin`, since a node's id is unique only within one process.
    document: f64,
    #[serde(skip)]
    node: Value,
}

impl TargetElement {
    /// By `selector`, else at `x` and `y`, else the element that has the focus.
    pub fn of(page: &WebPage, target: Value) -> Result<Self, Failure> {
        let element = script!("describe").run(page, target)?;
        Ok(Self { node: page.node_id("() => globalThis.described.element.deref()")?, ..element })
    }

    pub fn description(&self) -> String {
        match self.label.as_str() {
            "" => format!("an unlabelled {}", self.kind),
            label => format!("the {} \u{201c}{label}\u{201d}", self.kind),
        }
    }

    /// Adds the page and the element to a card. The fingerprint has a line for each.
    pub fn previewed(
        &self,
        page: &WebPage,
        mut preview: Preview,
    ) -> Result<PreviewOutcome, Failure> {
        preview.facts.push(fact("Element", self.description()));
        preview.facts.extend((!self.row.is_empty()).then(|| fact("In the row", &self.row)));
        preview.picture = picture::of_described(page);
        let PreviewOutcome { preview, fingerprint, .. } = page.previewed(preview)?;
        Ok(PreviewOutcome::new(
            preview,
            fingerprint.map(|page| format!("{page}\n{}", self.digest())),
        ))
    }

    fn digest(&self) -> String {
        // A page's title is a name for it, and changes as it counts unread mail.
        let label = Some(&self.label).filter(|_| self.kind != "page");
        let all = json!([self.document, self.node, self.kind, label, self.row]);
        hex::encode(Sha256::digest(all.to_string()))
    }
}

/// Refuses an approved call whose `target` is no longer the element on its card. Returns `target`
/// for the script that acts, which checks again in the same instant as it does so.
pub fn approved_target(page: &WebPage, mut target: Value) -> Result<Value, Failure> {
    let Some(approved) = &page.context().call.fingerprint else { return Ok(target) };
    let now = match TargetElement::of(page, target.clone()) {
        Err(failure) if failure.reason == Reason::NotFound => None,
        element => Some(element?.digest()),
    };
    if now.is_none() || approved.lines().nth(1) != now.as_deref() {
        return Err(changed_since_approval("The element"));
    }
    target["isApproved"] = true.into();
    Ok(target)
}
