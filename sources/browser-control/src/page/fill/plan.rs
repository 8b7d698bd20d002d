//! The elements of a fill, found and checked before any is touched, and the card that shows them.

use plexus_kit::prelude::*;

use super::input::{FillInput, Submit, WantedValue};
use crate::{
    driver::WebPage,
    page::{
        element::{TargetElement, card_for},
        script::script,
    },
    plan::StoredPassword,
};

#[derive(Deserialize)]
pub struct FillPlan {
    pub fields: Vec<PlannedField>,
    pub submit: Option<PlannedSubmit>,
}

#[derive(Deserialize)]
pub struct PlannedField {
    pub element: TargetElement,
    pub entry: Entry,
    /// What the card says in place of the value, such as the label of an option.
    shown: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    Text,
    /// Text, or an option of a list that the page draws for it, if it keeps nothing else.
    Suggestion,
    /// Of a list that the page draws itself.
    Option,
    Password,
    Check,
    Uncheck,
}

#[derive(Deserialize)]
pub struct PlannedSubmit {
    pub element: TargetElement,
    pub trigger: Trigger,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Trigger {
    #[serde(rename = "click")]
    Click,
    Enter,
}

impl FillPlan {
    /// The page pins each element under its index, the one that submits last.
    pub fn of(page: &WebPage, input: &FillInput) -> Result<Self, Failure> {
        for field in &input.fields {
            if let Some(WantedValue::Secret(name)) = field.wanted() {
                stored_password(page, name)?;
            }
        }
        let fields = input.fields.iter();
        let fields = fields.map(|it| json!({ "selector": it.selector, "value": it.text() }));
        let submit = input.submit.as_ref().unwrap_or(&Submit::OwnButton(false));
        let arguments = json!({ "fields": Value::from_iter(fields), "submit": submit });
        script!("plan_fill").run(page, arguments)
    }

    /// For a fingerprint, which names each element by Chrome's lasting id of it.
    pub fn identified(&mut self, page: &WebPage) -> Result<Vec<&TargetElement>, Failure> {
        let fields = self.fields.iter_mut().map(|field| &mut field.element);
        let elements = fields.chain(self.submit.iter_mut().map(|submit| &mut submit.element));
        let identify = |(pin, element): (usize, &mut TargetElement)| {
            element.node = page.node_id(&format!("() => pinned[{pin}].element.deref()"))?;
            Ok(())
        };
        elements.enumerate().try_for_each::<_, Result<(), Failure>>(identify)?;
        let fields = self.fields.iter().map(|field| &field.element);
        Ok(fields.chain(self.submit.iter().map(|submit| &submit.element)).collect())
    }

    pub fn previewed(
        mut self,
        page: &WebPage,
        input: &FillInput,
    ) -> Result<PreviewOutcome, Failure> {
        let summary = match self.fields.as_slice() {
            [only] => format!("Fill {}", only.element.description()),
            several => format!("Fill {} fields", several.len()),
        };
        let mut card = Preview { summary, ..Preview::default() };
        for (planned, field) in self.fields.iter().zip(&input.fields) {
            let value = match field.wanted() {
                Some(WantedValue::Secret(name)) => format!("Your stored password `{name}`"),
                Some(WantedValue::Text(text)) if planned.element.is_secret && !text.is_empty() => {
                    card.masked = true;
                    "••••••••".into()
                }
                _ => planned.shown.as_deref().or(field.text()).unwrap_or_default().into(),
            };
            let value = if value.is_empty() { "(cleared)".into() } else { value };
            card.facts.push(fact(&format!("Sets {}", planned.name()), value));
        }
        match &self.submit {
            Some(PlannedSubmit { element, trigger }) => {
                let step = if *trigger == Trigger::Click { "click" } else { "press Enter on" };
                card.summary += &format!(", then {step} {}", element.description());
                element.add_details_to(&mut card, page, input.dialog());
            }
            None => input.dialog().add_to(&mut card, &[]),
        }
        card_for(page, card, &self.identified(page)?, input.dialog())
    }
}

impl PlannedField {
    fn name(&self) -> String {
        let TargetElement { label, row, .. } = &self.element;
        let name = match label.as_str() {
            "" => self.element.description(),
            label => format!("\u{201c}{label}\u{201d}"),
        };
        if row.is_empty() { name } else { format!("{name} in \u{201c}{row}\u{201d}") }
    }
}

/// The same failure for one that belongs to another site, whose name the agent need not learn.
pub fn stored_password<'a>(page: &'a WebPage, name: &str) -> Result<&'a StoredPassword, Failure> {
    let found = page.passwords_for(page.frame()).into_iter().find(|it| it.name == name);
    found.ok_or_else(|| {
        let message = format!(
            "No stored password of that name is tied to {}. The owner can add one with `plexus \
             browser password add`.",
            page.frame().origin()
        );
        Failure::new(Reason::InvalidInput, message)
    })
}
