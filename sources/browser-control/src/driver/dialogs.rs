//! Answers a page's dialogs at once, since nothing else works while one is open.

use plexus_kit::prelude::*;

use super::{
    browser::BrowserSession,
    notices::DialogNotice,
    page::WebPage,
    values::{origin_of, text, truncated},
};

/// Which of an action's `confirm` and `prompt` dialogs are accepted.
pub enum AcceptedQuestions {
    All,
    /// The owner approved an answer without knowing the question.
    First,
    /// Those on the owner's card.
    Only(Vec<String>),
}

/// It holds for one lease, and for the dialogs of one frame or its origin.
pub struct DialogAnswer {
    frame: String,
    origin: String,
    questions: AcceptedQuestions,
    prompt_text: Option<String>,
}

impl WebPage<'_> {
    /// Without `prompt_text`, a prompt gets its own default.
    pub fn accept_dialogs(&self, questions: AcceptedQuestions, prompt_text: Option<String>) {
        let (frame, origin) = (self.frame.id.clone(), self.frame.origin());
        let answer = DialogAnswer { frame, origin, questions, prompt_text };
        self.lease.attachment(|it| it.dialog_answer = Some(answer));
    }
}

impl DialogAnswer {
    fn accepts(&mut self, opening: &Value) -> bool {
        if opening["frameId"] != self.frame && origin_of(text(&opening["url"])) != self.origin {
            return false;
        }
        match &self.questions {
            AcceptedQuestions::All => true,
            AcceptedQuestions::Only(known) => known.contains(&truncated(text(&opening["message"]))),
            AcceptedQuestions::First => {
                self.questions = AcceptedQuestions::Only(Vec::new());
                true
            }
        }
    }
}

/// A `confirm` or `prompt` that nobody agreed to is dismissed. Leaving the page is accepted.
pub fn on_opening(browser: &BrowserSession, session: &str, opening: &Value) {
    let mut state = browser.state();
    let tab = state.sessions.get(session).map(|session| session.tab.clone());
    let mut attachment = tab.and_then(|tab| state.attachment(&tab));
    let mut params = json!({ "accept": true });
    if !matches!(text(&opening["type"]), "alert" | "beforeunload") {
        let answer = attachment.as_mut().and_then(|it| it.dialog_answer.as_mut());
        params = match answer.map(|answer| (answer.accepts(opening), &answer.prompt_text)) {
            Some((true, typed)) => {
                let typed = typed.as_deref().unwrap_or(text(&opening["defaultPrompt"]));
                json!({ "accept": true, "promptText": typed })
            }
            _ => json!({ "accept": false }),
        };
    }
    if let Some(attachment) = attachment {
        attachment.notices.add_dialog(DialogNotice::new(opening, params["accept"] == true));
    }
    drop(state);
    browser.notify(Some(session), "Page.handleJavaScriptDialog", params);
}
