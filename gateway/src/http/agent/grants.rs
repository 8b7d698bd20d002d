//! An agent's grants, requests and tokens.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{Request, State},
};
use futures_util::{FutureExt, future::try_join_all};
use plexus_protocol::{
    capability::Verb,
    limits::{
        ANONYMOUS_BODY_BYTES, BODY_BYTES, CAPABILITIES_PER_REQUEST, CONSTRAINT_BYTES, size_in_words,
    },
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{InSession, approval_url, audited, checked_purpose, checked_wait, sign_in, status_url};
use crate::{
    authority::{
        Ledger, Turn,
        ask::{self, Asked, Wish},
        calls::waiting::Remarks,
        constraint::Constraint,
        tokens, views,
        window::Window,
        withdraw,
    },
    calls::{self, previews},
    credential::Digest,
    http::{
        Reply, Shared,
        extract::{
            Params, SESSION_HEADER, bearer, read_input, read_json, read_typed, shaped, text,
        },
        guard::noting,
    },
    input_budget::Share,
    json::{clip, typed},
    refusal::Refusal,
    services::Services,
};

pub(super) async fn list(State(services): State<Shared>, session: InSession) -> Reply {
    let grants =
        services.authority.read(move |ledger, now| views::grants(ledger, now, &session.agent));
    Ok(Json(json!({ "grants": grants.await? })))
}

#[derive(Deserialize)]
struct Wishes {
    grants: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WishBody {
    #[serde(rename = "decision")]
    _decision: Allow,
    verbs: Option<Vec<Verb>>,
    trust_window: Option<Window>,
    purpose: Option<String>,
    constraint: Option<Constraint>,
    input: Option<Value>,
}

#[derive(Deserialize)]
enum Allow {
    #[serde(rename = "allow")]
    Allow,
}

pub async fn request(State(services): State<Shared>, request: Request) -> Reply {
    let (session, body) = match text(request.headers(), SESSION_HEADER).map(str::to_owned) {
        Some(id) => {
            let session = InSession::check(&services, "/grants", &id).await?;
            let body = read_input((&services.inputs, &session.agent), request).await;
            (session, body)
        }
        None => {
            let body = read_json(request, ANONYMOUS_BODY_BYTES).await;
            let body = noting(&services, "/grants", body).await?;
            let id = body["sessionId"].as_str().unwrap_or_default();
            (InSession::check(&services, "/grants", id).await?, Ok((body, Share::default())))
        }
    };
    let answered = async {
        let (body, _share) = body?;
        let (wishes, remarks) = parse_wishes(shaped(body)?)?;
        answer(&services, &session, Arc::new(wishes), remarks).await
    };
    let mut reply = audited(&services, &session.agent, "/grants", answered.await).await?;
    if let Some(id) = reply["pendingId"].as_str() {
        reply["statusUrl"] = status_url(&services, id).into();
        reply["approvalUrl"] = approval_url(&services).into();
    }
    Ok(Json(reply))
}

fn parse_wishes(Wishes { grants }: Wishes) -> Result<(Vec<Wish>, Remarks), Refusal> {
    if grants.len() > CAPABILITIES_PER_REQUEST {
        return Err(Refusal::invalid(format!(
            "`grants` is over the limit of {CAPABILITIES_PER_REQUEST} ids."
        )));
    }
    let (mut wishes, mut remarks) =
        (Vec::new(), Remarks { order: calls::next_order(), ..Remarks::default() });
    for (id, value) in grants {
        let invalid =
            |cause: String| Refusal::invalid(format!("`grants` at `{}`: {cause}", clip(&id, 200)));
        // Every token keeps its constraint in memory.
        if value["constraint"].to_string().len() > CONSTRAINT_BYTES {
            return Err(invalid(format!(
                "`constraint` is over the limit of {}",
                size_in_words(CONSTRAINT_BYTES)
            )));
        }
        let value = if value.is_string() { json!({ "decision": value }) } else { value };
        let body: WishBody = typed(value).map_err(invalid)?;
        remarks.purpose = remarks.purpose.or(checked_purpose(body.purpose)?);
        remarks.window = remarks.window.or(body.trust_window);
        wishes.push(Wish { id, verbs: body.verbs, constraint: body.constraint, input: body.input });
    }
    Ok((wishes, remarks))
}

async fn answer(
    services: &Shared,
    session: &InSession,
    wishes: Arc<Vec<Wish>>,
    remarks: Remarks,
) -> Result<Value, Refusal> {
    let (mut cards, mut late) = (BTreeMap::new(), Vec::new());
    loop {
        let (digest, asked, remarks, known) =
            (session.digest, wishes.clone(), remarks.clone(), cards.clone());
        let decision = services
            .authority
            .decide(move |turn| ask::ask(turn, digest, (&asked, &remarks), &known));
        let wanted = match decision.await? {
            Asked::Answered(reply) => {
                late.into_iter().for_each(previews::Late::forward);
                return Ok(reply);
            }
            Asked::Preview(wanted) => wanted,
        };
        let prepared = wanted.into_iter().filter_map(|(position, offer, bounds)| {
            let card = previews::prepare(
                services,
                &session.agent,
                offer,
                wishes[position].input.as_ref()?,
                bounds,
            );
            Some(card.map(move |card| Ok::<_, Refusal>((position, card?))))
        });
        for (position, (card, is_late)) in try_join_all(prepared.collect::<Vec<_>>()).await? {
            cards.insert(position, card);
            late.extend(is_late);
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusQuery {
    pending_id: String,
    /// Seconds.
    #[serde(default)]
    wait: f64,
}

pub(super) async fn status(
    State(services): State<Shared>,
    session: InSession,
    Params(query): Params<StatusQuery>,
) -> Reply {
    let answered = async {
        let (who, wait) = ((session.agent.as_str(), session.digest), checked_wait(query.wait)?);
        calls::status::of_request(&services, who, &query.pending_id, wait).await
    };
    audited(&services, &session.agent, "/grants/status", answered.await).await.map(Json)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenBody {
    jti: String,
    session_id: Option<String>,
}

/// Signs in with a token that may have lapsed, since that is when one is refreshed or given up.
async fn with_token(
    services: &Services,
    request: Request,
    policy: impl FnOnce(&mut Turn, Digest, TokenBody) -> Result<Value, Refusal> + Send + 'static,
) -> Reply {
    let digest = Digest::of(bearer(request.headers()).unwrap_or_default());
    let route = request.uri().path().to_owned();
    let in_header = text(request.headers(), SESSION_HEADER).map(str::to_owned);
    let holder = move |ledger: &Ledger, _| Ok(tokens::known(ledger, digest)?.agent.clone());
    let agent = sign_in(services, &route, false, holder).await?;
    let decided = async {
        let body: TokenBody = read_typed(request, BODY_BYTES).await?;
        let body = TokenBody { session_id: body.session_id.or(in_header), ..body };
        services.authority.decide(move |turn| policy(turn, digest, body)).await
    };
    audited(services, &agent, &route, decided.await).await.map(Json)
}

pub async fn refresh(State(services): State<Shared>, request: Request) -> Reply {
    let policy = |turn: &mut Turn, token, body: TokenBody| {
        tokens::refresh(turn, token, Digest::of(body.session_id.unwrap_or_default()), &body.jti)
    };
    with_token(&services, request, policy).await
}

pub async fn revoke(State(services): State<Shared>, request: Request) -> Reply {
    let policy = |turn: &mut Turn, token, body: TokenBody| {
        withdraw::token(turn, &body.jti, Some(token)).map(views::revocation)
    };
    with_token(&services, request, policy).await
}
