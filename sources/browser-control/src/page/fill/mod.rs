//! `page.fill`: several fields and a submit, in one call and on one card.

mod dropdown;
mod input;
mod plan;

use std::time::{Duration, Instant};

use plexus_kit::prelude::*;

use self::{
    input::{FieldInput, FillInput, WantedValue},
    plan::{Entry, FillPlan, PlannedSubmit, Trigger, stored_password},
};
use super::{
    action::{self, ActionReport, DialogInput},
    element::{TargetElement, as_changed, check_approved},
    field::{self, ExpectedValue},
    field_match::FieldMatch,
    keys::KeyStroke,
    pointer,
    press::press_key,
    script::script,
};
use crate::driver::{BrowserCapability, WebPage, page_action};

/// For what an earlier field brings: a list's options, or a field or button that can be used.
const READY_TIMEOUT: Duration = Duration::from_secs(3);
const READY_POLL: Duration = Duration::from_millis(100);

const FILL: CapabilityInfo = CapabilityInfo {
    name: "page.fill",
    label: "Fill in a form",
    describe: "Fills text fields, lists, dates and checkboxes in one call, reads them back, and \
               can then submit. Prefer it to several calls of page.type.",
};

#[derive(Serialize, JsonSchema)]
struct FillOutput {
    /// How many fields were filled.
    filled: usize,
    /// Absent if only the page's script knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    submitted: Option<bool>,
    #[serde(flatten)]
    report: ActionReport,
}

/// What a field must go on holding.
enum Filled {
    Value(ExpectedValue),
    /// The label of an option, in a list that the page draws itself.
    Choice(String),
}

pub fn capability() -> BrowserCapability {
    let preview: fn(WebPage, FillInput) -> _ =
        |page, input| FillPlan::of(&page, &input)?.previewed(&page, &input);
    page_action(FILL, preview, run, FillInput::address).with_deadline(Duration::from_secs(180))
}

fn run(page: WebPage, input: FillInput) -> Result<FillOutput, Failure> {
    let is_approved = page.context().call.fingerprint.is_some();
    let mut plan = FillPlan::of(&page, &input).map_err(|failure| as_changed(&page, failure))?;
    if is_approved {
        check_approved(&page, &plan.identified(&page)?, input.dialog())?;
    }
    audit(&page, &plan, &input);
    let count = plan.fields.len();
    // The answer is for the last step, which is the submit if there is one.
    let dialog = if plan.submit.is_some() { DialogInput::default() } else { input.dialog() };
    let last = &plan.fields[count - 1].element;
    action::begin(&page, &pinned(count - 1), dialog, is_approved.then_some(last))?;
    let mut expected = Vec::new();
    for (pin, (planned, field)) in plan.fields.iter().zip(&input.fields).enumerate() {
        let filled = fill(&page, pin, planned.entry, field);
        expected.push(
            filled.map_err(|failure| stopped_at(&format!("Field {}", pin + 1), pin, failure))?,
        );
    }
    if let Some(submit_step) = &plan.submit {
        require_kept(&page, &expected)?;
        submit(&page, count, submit_step, input.dialog())
            .map_err(|failure| stopped_at("`submit`", count, failure))?;
    } else if page.is_current() {
        require_kept(&page, &expected)?;
    }
    let report = action::finish(page)?;
    Ok(FillOutput { filled: count, submitted: plan.submit.and(report.submitted), report })
}

/// The values stay out of the audit, so it names the fields.
fn audit(page: &WebPage, plan: &FillPlan, input: &FillInput) {
    let labels = plan.fields.iter().map(|field| field.element.label.as_str());
    page.context().audit("filled", Value::from_iter(labels));
    let secrets = Vec::from_iter(input.fields.iter().filter_map(|field| match field.wanted()? {
        WantedValue::Secret(name) => Some(name),
        WantedValue::Text(_) => None,
    }));
    if !secrets.is_empty() {
        page.context().audit("used", secrets);
    }
}

fn pinned(pin: usize) -> Value {
    json!({ "selector": ":root", "pin": pin })
}

fn fill(page: &WebPage, pin: usize, entry: Entry, input: &FieldInput) -> Result<Filled, Failure> {
    let (mut target, text) = (pinned(pin), input.text().unwrap_or_default());
    let chosen = |()| Filled::Choice(text.into());
    let expected = match (entry, input.wanted()) {
        (Entry::Check | Entry::Uncheck, _) => {
            let text = (entry == Entry::Check).to_string();
            if field::state_of(page, &target)?.is_none_or(|field| field.value != text) {
                click_when_ready(page, &target)?;
            }
            ExpectedValue { text, is_exact: true }
        }
        (Entry::Option, _) => return dropdown::choose(page, pin, text, false).map(chosen),
        (_, Some(WantedValue::Secret(name))) => {
            let password = stored_password(page, name)?;
            let mut arguments = target.clone();
            arguments["password"] = password.value.as_str().into();
            arguments["origin"] = password.origin.as_str().into();
            when_ready(page, || script!("enter_password").run::<()>(page, arguments.clone()))?;
            ExpectedValue { text: password.value.clone(), is_exact: true }
        }
        _ => when_ready(page, || field::prepare(page, &target, text))?
            .enter(page, &target, text, false)?,
    };
    target["leaves"] = true.into();
    match expected.read_back(page, &target)? {
        Some(FieldMatch::Mismatch) if entry == Entry::Suggestion && !text.is_empty() => {
            dropdown::choose(page, pin, text, true).map(chosen)
        }
        Some(FieldMatch::Mismatch) => {
            Err(field::did_not_take(", or try page.type with `keystrokes`"))
        }
        _ => Ok(Filled::Value(expected)),
    }
}

/// Repeats a step that changes nothing when its element is not yet usable.
fn when_ready<T>(page: &WebPage, step: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    let deadline = Instant::now() + READY_TIMEOUT;
    loop {
        match step() {
            Err(Failure { reason: Reason::WrongKind | Reason::NotFound, .. })
                if Instant::now() < deadline && page.is_current() =>
            {
                page.sleep(READY_POLL);
            }
            result => return result,
        }
    }
}

fn click_when_ready(page: &WebPage, target: &Value) -> Result<(), Failure> {
    when_ready(page, || pointer::point_on(page, target))?;
    pointer::click(page, target)
}

/// A later field may have reset an earlier one. One that has left the page is not sent either.
fn require_kept(page: &WebPage, expected: &[Filled]) -> Result<(), Failure> {
    for (pin, expected) in expected.iter().enumerate() {
        let is_kept = match expected {
            Filled::Choice(label) => dropdown::shows(page, pin, label),
            Filled::Value(value) => field::state_of(page, &pinned(pin))
                .map(|field| field.is_none_or(|it| value.compare(&it) != FieldMatch::Mismatch)),
        };
        if page.unless_gone(is_kept)? == Some(false) {
            let message = format!(
                "Field {} was changed again when a later one was filled, and nothing was \
                 submitted. Put it after that one.",
                pin + 1
            );
            return Err(Failure::new(Reason::Upstream, message));
        }
    }
    Ok(())
}

fn submit(
    page: &WebPage,
    pin: usize,
    planned: &PlannedSubmit,
    dialog: DialogInput,
) -> Result<(), Failure> {
    let (target, is_approved) = (pinned(pin), page.context().call.fingerprint.is_some());
    if planned.trigger == Trigger::Click {
        when_ready(page, || pointer::point_on(page, &target))?;
    }
    let input = json!({ "pin": pin, "trigger": planned.trigger });
    let now: TargetElement = script!("begin_submit").run(page, input)?;
    let forms = now.submission.as_ref().zip(planned.element.submission.as_ref());
    let has_changed = now.wording() != planned.element.wording()
        || forms.is_some_and(|(now, shown)| !now.shows_same_as(shown));
    if is_approved && has_changed {
        let message = "Filling has changed the form's other values, its button or where it goes, \
                       so the owner's card no longer holds. Submit it with a call of its own.";
        return Err(Failure::new(Reason::ChangedSinceApproval, message));
    }
    page.forget_requests();
    action::allow_dialogs(page, dialog, is_approved.then_some(&planned.element));
    match planned.trigger {
        Trigger::Click => pointer::click(page, &target),
        Trigger::Enter => {
            script!("focus").run::<()>(page, target)?;
            press_key(page, &page.top_frame()?, &KeyStroke::fixed("Enter"))
        }
    }
}

fn stopped_at(step: &str, filled: usize, failure: Failure) -> Failure {
    let done = match (filled, failure.reason) {
        (0, _) => "",
        (_, Reason::OutcomeUnknown | Reason::OriginForbidden) => " What came before it was filled.",
        _ => " What came before it was filled, and nothing was submitted.",
    };
    Failure { message: format!("{step}: {}{done}", failure.message), ..failure }
}
