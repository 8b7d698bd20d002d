//! The owner's login while it is in use. It is read from disk for each request, so a sign-in or
//! another worker's refresh holds at once, and no token is used before it is saved. A kill between
//! a server's rotation of the refresh token and the arrival of the new one can still lose the login.

use std::{cmp::Reverse, collections::VecDeque, mem, sync::Arc};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use plexus_protocol::{mask, server_url::ServerUrl};
use serde::de::DeserializeOwned;

use super::tokens::{TokenError, Tokens, encoded};
use crate::remote::{
    error::RemoteError::{self, NotSent},
    http::Http,
    messages::{LOAD, LoginFile, SAVE, SET_LOCKED, SET_NEEDED, StoredLogin, Target},
};

/// How many spellings of the latest tokens are masked.
const MASKED: usize = 256;

pub struct Login {
    launcher: OperationClient,
    http: Arc<Http>,
    /// Held for a whole refresh.
    renewal: Mutex<Renewal>,
    masked: Mutex<VecDeque<String>>,
    needed: Mutex<Option<Needed>>,
}

#[derive(Default)]
struct Renewal {
    /// Kept if the disk refused them, since no other refresh token still works.
    unsaved: Option<Tokens>,
    is_closed: bool,
}

/// Why the owner must sign in.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Needed {
    pub challenge: String,
    /// A tool asked for it, so it still holds when the server lists its tools.
    is_for_call: bool,
}

impl Login {
    pub fn new(launcher: OperationClient, http: Arc<Http>) -> Self {
        let (renewal, masked, needed) = Default::default();
        Self { launcher, http, renewal, masked, needed }
    }

    pub fn access_token(&self) -> Result<Option<String>, RemoteError> {
        let mut tokens = self.load()?;
        // If this fails, the old token may still work. If not, the server's 401 brings another try.
        if tokens.as_ref().is_some_and(|old| old.is_due() && self.renew(&old.access).is_ok()) {
            tokens = self.load()?;
        }
        Ok(tokens.map(|tokens| tokens.access))
    }

    /// Replaces this access token, unless that has been done. False if only a sign-in can.
    pub fn renew(&self, old_access: &str) -> Result<bool, RemoteError> {
        let mut renewal = self.renewal.lock();
        if renewal.is_closed {
            return Err(NotSent("was not asked, since the source is stopping".into()));
        }
        self.locked(|| {
            let Some(old) = self.load()? else { return Ok(false) };
            let unsaved =
                renewal.unsaved.take().filter(|new| new.previous.as_ref() == Some(&old.access));
            let (new, is_renewed) = match unsaved {
                _ if old.access != old_access => return Ok(true),
                Some(new) => (new, true),
                None => match self.refreshed(&old)? {
                    Some(new) => (new, true),
                    None if old.refresh.is_some() => (Tokens { refresh: None, ..old }, false),
                    None => return Ok(false),
                },
            };
            self.save(&new).inspect_err(|_| renewal.unsaved = Some(new.clone()))?;
            Ok(is_renewed)
        })
    }

    /// `None` if the authorization server has ended the login. Its other failures may pass.
    fn refreshed(&self, old: &Tokens) -> Result<Option<Tokens>, RemoteError> {
        let Some(refresh) = &old.refresh else { return Ok(None) };
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh)];
        let cause = match old.client.request_tokens(&self.http, &grant) {
            Ok(new) => {
                let refresh = new.refresh.or(old.refresh.clone());
                return Ok(Some(Tokens { refresh, previous: Some(old.access.clone()), ..new }));
            }
            Err(TokenError::Refused(status, body)) => {
                let may_pass = status.is_server_error()
                    || matches!(status.as_u16(), 408 | 429)
                    || ["server_error", "temporarily_unavailable"]
                        .iter()
                        .any(|it| body["error"] == *it);
                if !may_pass && (body["error"].is_string() || matches!(status.as_u16(), 400 | 401))
                {
                    return Ok(None);
                }
                format!("answered {status}")
            }
            Err(TokenError::Failed(error)) => error.to_string(),
        };
        Err(NotSent(format!("needs a new token, and its authorization server {cause}")))
    }

    /// For a sign-in.
    pub fn replace(&self, tokens: &Tokens) -> Result<(), RemoteError> {
        self.locked(|| self.save(tokens))?;
        self.ask(SET_NEEDED, ())
    }

    /// Waits for a refresh that is under way, whose new token would be lost with the worker.
    pub fn close(&self) {
        self.renewal.lock().is_closed = true;
    }

    pub fn load(&self) -> Result<Option<Tokens>, RemoteError> {
        let StoredLogin { tokens, needed } = self.ask(LOAD, ())?;
        let unreadable = || Needed { challenge: String::new(), is_for_call: false };
        *self.needed.lock() =
            needed.map(|text| serde_json::from_str(&text).unwrap_or(unreadable()));
        let tokens: Option<Tokens> = tokens.and_then(|text| serde_json::from_str(&text).ok());
        let mut masked = self.masked.lock();
        for form in tokens.iter().flat_map(Tokens::secrets).flat_map(|it| [it.clone(), encoded(it)])
        {
            masked.retain(|known| *known != form);
            masked.push_front(form);
        }
        masked.truncate(MASKED);
        Ok(tokens)
    }

    /// As of the last [`Self::load`].
    pub fn needed(&self) -> Option<Needed> {
        self.needed.lock().clone()
    }

    pub fn note_needed(&self, challenge: String, is_for_call: bool) {
        let needed = Needed { challenge, is_for_call };
        if self.needed().as_ref() != Some(&needed) {
            let _ = self.ask::<()>(SET_NEEDED, json!(needed).to_string());
        }
    }

    pub fn note_accepted(&self, is_call: bool) {
        if self.needed().is_some_and(|needed| is_call || !needed.is_for_call) {
            let _ = self.ask::<()>(SET_NEEDED, ());
        }
    }

    /// The gateway masks the source's other secrets, but never has these.
    pub fn mask(&self, message: &mut Value) {
        let mut forms = Vec::from(self.masked.lock().clone());
        // One token may be the start of another.
        forms.sort_by_key(|form| Reverse(form.len()));
        for part in ["result", "error"] {
            message.get_mut(part).into_iter().for_each(|part| mask_value(part, &forms));
        }
    }

    fn save(&self, tokens: &Tokens) -> Result<(), RemoteError> {
        let url =
            ServerUrl::parse(&tokens.client.token_endpoint).map_err(|it| NotSent(it.into()))?;
        self.ask(
            SAVE,
            LoginFile { token_host: Target::of(&url), tokens: json!(tokens).to_string() },
        )
    }

    fn locked<T>(&self, work: impl FnOnce() -> Result<T, RemoteError>) -> Result<T, RemoteError> {
        self.ask::<()>(SET_LOCKED, true)?;
        let result = work();
        self.ask::<()>(SET_LOCKED, false).and(result)
    }

    fn ask<T: DeserializeOwned>(
        &self,
        operation: &str,
        data: impl Serialize,
    ) -> Result<T, RemoteError> {
        self.launcher.call(operation, data, &Cancel::default()).map_err(|cause| {
            NotSent(format!("has a login that Plexus cannot read or save on disk: {cause}"))
        })
    }
}

fn mask_value(value: &mut Value, forms: &[String]) {
    let mask_text = |text: &mut String| {
        for form in forms {
            if text.contains(form) {
                *text = text.replace(form, mask::SECRET);
            }
        }
    };
    match value {
        _ if forms.is_empty() => {}
        Value::String(text) => mask_text(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(item, forms)),
        Value::Object(members) => {
            for (mut key, mut member) in mem::take(members) {
                mask_text(&mut key);
                mask_value(&mut member, forms);
                members.insert(key, member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
