//! The routes of the command line: a whole call in one request, on the PAT and with no session.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json,
    body::Body as Stream,
    extract::{FromRequestParts, Request, State},
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    audited, checked_purpose,
    invoke::{CallReply, ID_CHARS},
    sign_in,
};
use crate::{
    authority::{
        Ledger,
        admit::Invocation,
        calls::{State as CallState, Via, waiting::Remarks},
        sessions::{self, Caller},
    },
    calls::{self, Identified, Patience, Stage, Submission, Update, refuse_unjudged},
    catalog::{Offer, source_of},
    credential::Digest,
    http::{
        Reply, Shared, entries,
        extract::{Params, Segment, bearer, is_cli, may_wait, read_input, shaped},
    },
    json::clip,
    refusal::{Code, Refusal},
    services::Services,
    words::{self, Words},
};

pub const PATH: &str = "/calls";

/// An agent that sent its PAT, and whose request has been counted against its rate.
pub(super) struct WithPat {
    who: Identified,
    via: Via,
}

impl FromRequestParts<Shared> for WithPat {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, services: &Shared) -> Result<Self, Refusal> {
        let Parts { headers, uri, .. } = parts;
        let pat = Digest::of(bearer(headers).unwrap_or_default());
        let find = move |ledger: &Ledger, _| Ok(sessions::holder_of_pat(ledger, pat)?.to_owned());
        let agent = sign_in(services, uri.path(), may_wait(headers), find).await?;
        let via = if is_cli(headers) { Via::Cli } else { Via::Http };
        Ok(Self { who: Identified { agent, caller: Caller::Pat(pat) }, via })
    }
}

#[derive(Deserialize)]
struct CallBody {
    id: String,
    input: Option<Map<String, Value>>,
    #[serde(default)]
    words: Words,
    purpose: Option<String>,
    #[serde(default, rename = "async")]
    in_background: bool,
    /// Seconds to wait for the owner. By default there is no end to it.
    wait: Option<u32>,
    /// The `callId` of an earlier line, to watch that call again.
    follow: Option<String>,
}

/// One line of the reply: what `/invoke` would answer now.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    in_background: bool,
    reply: CallReply<'a>,
}

pub(super) async fn submit(
    State(services): State<Shared>,
    WithPat { who, via }: WithPat,
    request: Request,
) -> Result<Response, Refusal> {
    let read = read_input((&services.inputs, &who.agent), request).await;
    let (mut body, share) =
        match read.and_then(|(body, share)| Ok((shaped::<CallBody>(body)?, share))) {
            Ok(read) => read,
            Err(refusal) => return Ok(refuse(&services, &who, "", refusal).await),
        };
    let (id, agent, wanted) = (clip(&body.id, ID_CHARS), who.agent.clone(), body.id.clone());
    let offer = services.authority.read(move |ledger, _| ledger.offer_for(&agent, &wanted)).await?;
    if services.catalog().has_skill(&id)
        && let Some(entry) = entry(&services, &who, &id).await?
    {
        return Ok(Json(json!({ "state": "skill", "entry": entry })).into_response());
    }
    let (follow, wait) = (body.follow.take(), body.wait);
    let call = match body.input.take() {
        None if follow.is_some() => None,
        input => match invocation(body, input.unwrap_or_default(), offer) {
            Ok(call) => Some(call),
            Err(refusal) => return Ok(refuse(&services, &who, &id, refusal).await),
        },
    };
    let for_owner = wait.map(|seconds| Duration::from_secs(seconds.into()));
    let patience = Patience { for_owner, for_run: None, for_room: true };
    let submitted =
        calls::submit(&services, Submission { who, via, follow, call, share, patience });
    let lines = stream::unfold((submitted, services, id), |(mut submitted, services, id)| async {
        let line = line(&services, &id, submitted.next().await?);
        Some((Ok::<_, Infallible>(line), (submitted, services, id)))
    });
    let kind = [(header::CONTENT_TYPE, "application/x-ndjson")];
    Ok((kind, Stream::from_stream(lines)).into_response())
}

/// The words of a capability that is not offered are not read, since it is refused anyway.
fn invocation(
    body: CallBody,
    input: Map<String, Value>,
    offer: Option<Offer>,
) -> Result<Invocation, Refusal> {
    let capability = offer.as_ref().map(Offer::capability);
    let input = match capability.map(|capability| words::fields(&capability.input_schema)) {
        None => input,
        Some(fields) => words::build(&fields, input, &body.words).map_err(|cause| {
            Refusal::new(Code::Usage, format!("{cause} Usage: {}", words::usage(&body.id, &fields)))
        })?,
    };
    let purpose = checked_purpose(body.purpose)?;
    Ok(Invocation {
        id: body.id,
        input: input.into(),
        remarks: Remarks { purpose, window: None, order: calls::next_order() },
        in_background: body.in_background || capability.is_some_and(|c| c.long_running),
        takes_run_id: false,
        output_limit: None,
    })
}

async fn refuse(services: &Services, who: &Identified, id: &str, refusal: Refusal) -> Response {
    let answer = refuse_unjudged(services, &who.agent, id, refusal).await;
    super::invoke::render(services, id, answer.into())
}

fn line(services: &Services, id: &str, update: Update) -> Vec<u8> {
    let record = update.record.as_ref();
    let line = Line {
        state: match update.stage {
            Stage::Waiting { .. } => "waiting",
            Stage::Running => "running",
            Stage::Answered(_) => "answered",
        },
        call_id: record.map(|record| record.id.clone()),
        in_background: record.is_some_and(|record| record.in_background),
        reply: CallReply::of(services, id, update),
    };
    let mut bytes = serde_json::to_vec(&line).expect("a reply always serializes");
    // An output keeps its source's spacing. In JSON, a raw line end can only be that.
    bytes.retain(|byte| *byte != b'\n');
    bytes.push(b'\n');
    bytes
}

pub(super) async fn cancel(
    State(services): State<Shared>,
    WithPat { who, via }: WithPat,
    Segment(id): Segment,
) -> Reply {
    let call = calls::status::cancel(&services, &who, &id, via).await;
    let state = match audited(&services, &who.agent, PATH, call).await?.state {
        CallState::Waiting => "waiting",
        CallState::Withdrawn => "withdrawn",
        CallState::Running => "stopping",
        _ => "settled",
    };
    Ok(Json(json!({ "callId": id, "state": state })))
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    /// Leaves out the other sources, whose health can take time.
    source: Option<String>,
}

pub(super) async fn entries(
    State(services): State<Shared>,
    WithPat { who, .. }: WithPat,
    Params(Wanted { source }): Params<Wanted>,
) -> Reply {
    Ok(Json(json!({ "entries": entries_of(&services, &who, source.as_deref()).await? })))
}

async fn entry(services: &Services, who: &Identified, id: &str) -> Result<Option<Value>, Refusal> {
    let entries = entries_of(services, who, Some(source_of(id))).await?;
    Ok(entries.into_iter().find(|entry| entry["id"] == id))
}

async fn entries_of(
    services: &Services,
    who: &Identified,
    source: Option<&str>,
) -> Result<Vec<Value>, Refusal> {
    let agent = who.agent.clone();
    let mut offers =
        services.authority.read(move |ledger, _| entries::offers_for(ledger, &agent)).await?;
    offers.retain(|(offer, _)| source.is_none_or(|source| offer.source.id() == source));
    Ok(entries::entries(services, &offers).await)
}
