//! Chooses from a list that the page draws itself, as a person would: open it, and click the option.

use plexus_kit::prelude::*;

use super::{click_when_ready, pinned, when_ready};
use crate::{
    driver::WebPage,
    page::{field, keys::KeyStroke, press::press_key, script::script},
};

/// A list that takes typing is narrowed by it, and any other opens with a key.
pub fn choose(page: &WebPage, pin: usize, label: &str, takes_typing: bool) -> Result<(), Failure> {
    let (target, find) = (pinned(pin), script!("find_option"));
    find.run::<()>(page, json!({ "pin": pin, "text": null }))?;
    if takes_typing {
        field::prepare(page, &target, label)?.enter(page, &target, label, false)?;
    } else {
        when_ready(page, || script!("focus").run::<()>(page, target.clone()))?;
        press_key(page, &page.top_frame()?, &KeyStroke::fixed("ArrowDown"))?;
    }
    let option = when_ready(page, || find.run(page, json!({ "pin": pin, "text": label })))?;
    click_when_ready(page, &pinned(option))?;
    // One that takes several choices stays open, over the next field.
    field::state_of(page, &json!({ "pin": pin, "leaves": true }))?;
    when_ready(page, || {
        if shows(page, pin, label)? {
            return Ok(());
        }
        let message = "The option was clicked, but the list does not show it as chosen.";
        Err(Failure::new(Reason::WrongKind, message))
    })
}

pub fn shows(page: &WebPage, pin: usize, label: &str) -> Result<bool, Failure> {
    script!("shows_choice").run(page, json!({ "pin": pin, "text": label }))
}
