//! What every action on an element shares: the answer to its dialogs, and a result that says what
//! it caused.

use plexus_kit::prelude::*;

use super::{
    element::{TargetElement, approved_element},
    script::script,
};
use crate::{
    driver::{AcceptedQuestions, PageReport, WebPage},
    outline::view::PageView,
};

const PROMPT_CHARS: usize = 10_000;
const DISMISSED: &str = "If that stopped the action, repeat it with `dialog: \"accept\"`.";

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DialogChoice {
    Accept,
    Dismiss,
}

/// A call's answer to the `confirm` or `prompt` that its action may open.
#[derive(Clone, Copy, Default)]
pub struct DialogInput<'a> {
    pub choice: Option<DialogChoice>,
    pub prompt_text: Option<&'a str>,
}

impl<'a> DialogInput<'a> {
    /// Some models fill every optional text with an empty one, which must accept nothing.
    pub fn new(choice: Option<DialogChoice>, prompt_text: &'a Option<String>) -> Self {
        let accepts = choice == Some(DialogChoice::Accept);
        Self { choice, prompt_text: prompt_text.as_deref().filter(|it| accepts || !it.is_empty()) }
    }

    pub fn check(self) -> Result<(), Failure> {
        if self.prompt_text.is_some() && !self.accepts() {
            return Err(invalid("promptText", "needs `dialog` to be `accept`"));
        }
        check_length("promptText", self.prompt_text.unwrap_or_default(), PROMPT_CHARS)
    }

    pub fn accepts(self) -> bool {
        self.choice == Some(DialogChoice::Accept)
    }

    /// `questions` are those that the same element has asked before.
    pub fn add_to(self, card: &mut Preview, questions: &[String]) {
        if !self.accepts() {
            return;
        }
        card.summary += ", and answer OK";
        if questions.is_empty() {
            card.facts.push(fact("Answers OK to", "The first question that the page then asks"));
        }
        let quoted = questions.iter().map(|question| format!("\u{201c}{question}\u{201d}"));
        card.facts.extend(quoted.map(|question| fact("Answers OK to", question)));
        card.facts.extend(self.prompt_text.map(|text| fact("With the text", text)));
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ActionReport {
    #[serde(flatten)]
    report: PageReport,
    /// The fields for which the browser refused to submit the form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    invalid: Vec<InvalidField>,
    #[serde(flatten)]
    view: PageView,
    /// Whether the action submitted a form, if that can be told.
    #[serde(skip)]
    pub submitted: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FormEvents {
    invalid: Vec<InvalidField>,
    /// Set if a form's submit event came.
    sent_by: Option<Sender>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sender {
    Browser,
    /// It has taken the form over, and may also have refused it.
    Script,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct InvalidField {
    selector: String,
    label: String,
    message: String,
}

/// [`begin`] for an action on one element. Returns `target` for the script that acts.
pub fn begin_on(page: &WebPage, mut target: Value, dialog: DialogInput) -> Result<Value, Failure> {
    let approved = approved_element(page, &mut target, dialog)?;
    begin(page, &target, dialog, approved.as_ref())?;
    Ok(target)
}

/// Call it before the first input. `approved` is the element on the owner's card, if there was one.
pub fn begin(
    page: &WebPage,
    target: &Value,
    dialog: DialogInput,
    approved: Option<&TargetElement>,
) -> Result<(), Failure> {
    let mut input = target.clone();
    input["isOwnersAction"] = page.context().call.fingerprint.is_some().into();
    script!("begin_action").run::<()>(page, input)?;
    script!("guard_passwords").run_beside_passwords(page, &Value::Null)?;
    allow_dialogs(page, dialog, approved);
    Ok(())
}

pub fn allow_dialogs(page: &WebPage, dialog: DialogInput, approved: Option<&TargetElement>) {
    let questions = match approved.map(|element| element.questions.as_slice()) {
        _ if !dialog.accepts() => return,
        None => AcceptedQuestions::All,
        Some([]) => AcceptedQuestions::First,
        Some(known) => AcceptedQuestions::Only(known.to_vec()),
    };
    page.accept_dialogs(questions, dialog.prompt_text.map(String::from));
}

/// Stops watching the page. `questions` are those that the action has asked.
pub fn end(page: &WebPage, questions: &[&str]) -> FormEvents {
    script!("end_action").run(page, json!({ "questions": questions })).unwrap_or_default()
}

pub fn finish(page: WebPage) -> Result<ActionReport, Failure> {
    PageView::settle(&page);
    let mut report = page.report_action()?;
    let has_stayed = page.is_current() && !page.is_navigating();
    let FormEvents { invalid, sent_by } =
        if has_stayed { end(&page, &report.questions()) } else { FormEvents::default() };
    let is_dismissed = has_stayed && report.has_dismissed_question();
    let submitted = match (is_dismissed, page.has_made_requests()) {
        _ if !has_stayed => Some(true),
        _ if !invalid.is_empty() => Some(false),
        // The form may have arrived, and only its answer have led off the list.
        _ if report.has_stopped_navigation() => None,
        (true, has_requested) => (!has_requested).then_some(false),
        (false, has_requested) => {
            sent_by.filter(|it| *it == Sender::Browser || has_requested).map(|_| true)
        }
    };
    report.add_notes(is_dismissed.then(|| DISMISSED.into()));
    Ok(ActionReport { view: PageView::after(page, &report), invalid, report, submitted })
}
