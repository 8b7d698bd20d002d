//! Reading, counting, exporting and verifying the audit.

use std::time::Duration;

use axum::{body::Body, http::header};
use futures_util::stream;
use plexus_protocol::limits::{AUDIT_BUCKETS, AUDIT_PAGE_ROWS};
use plexus_wire::{AuditPage, Time};
use serde_json::{Value, json};

use crate::{
    audit::{
        chart::{Bucket, Chart},
        filter::{Column, Filter},
        query::{self, AuditRow, Cursor},
        verify::{self, AuditVerification},
    },
    clock,
    http::prelude::*,
};

const DEFAULT_ROWS: usize = 100;
const DEFAULT_BUCKETS: u32 = 24;
const DEFAULT_SPAN: Duration = Duration::from_hours(24);

#[derive(Deserialize)]
pub struct PagingQuery {
    limit: Option<usize>,
    /// The `next` of the page before.
    before: Option<i64>,
}

impl PagingQuery {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_ROWS).clamp(1, AUDIT_PAGE_ROWS)
    }

    pub fn cursor(&self) -> Cursor {
        Cursor::Before(self.before.unwrap_or(i64::MAX))
    }
}

pub async fn page(
    services: AppState,
    QueryParams(filter): QueryParams<Filter>,
    QueryParams(paging): QueryParams<PagingQuery>,
) -> JsonResult<AuditPage> {
    let (limit, cursor) = (paging.limit(), paging.cursor());
    let mut rows =
        services.audit.read(move |db| query::page(db, &filter, cursor, limit + 1)).await?;
    let more = rows.len() > limit;
    rows.truncate(limit);
    let events: Result<Vec<_>, _> = rows.iter().map(|row| parsed(&row.event)).collect();
    let next = rows.last().filter(|_| more).map(|last| last.seq.to_string());
    Ok(Json(AuditPage { events: events?, next }))
}

#[derive(Deserialize)]
pub struct ChartQuery {
    buckets: Option<u32>,
}

impl ChartQuery {
    pub fn buckets(&self) -> Result<u32, Refusal> {
        let buckets = Some(self.buckets.unwrap_or(DEFAULT_BUCKETS));
        (buckets.filter(|buckets| (1..=AUDIT_BUCKETS).contains(buckets))).ok_or_else(|| {
            Refusal::invalid(format!("`buckets` must be from 1 to {AUDIT_BUCKETS}."))
        })
    }

    /// The end of the chart's period, which must follow its start.
    pub fn until(filter: &Filter) -> Result<Time, Refusal> {
        // `until` is not included, and a call of this very millisecond should be.
        let until = filter.until.unwrap_or_else(|| clock::now() + Duration::from_millis(1));
        if filter.since.unwrap_or_default() >= until {
            return Err(Refusal::invalid(
                "`since` must be before `until`, which is now by default.",
            ));
        }
        Ok(until)
    }
}

/// Counts `invoke` events, by outcome.
pub async fn activity(
    services: AppState,
    QueryParams(filter): QueryParams<Filter>,
    QueryParams(asked): QueryParams<ChartQuery>,
) -> JsonResult<Value> {
    let (buckets, until) = (asked.buckets()?, ChartQuery::until(&filter)?);
    let period = (filter.since.unwrap_or_else(|| until.earlier_by(DEFAULT_SPAN)), until);
    let filter = Filter { calls: true, ..filter };
    let count = move |db: &_| Chart::count(db, &filter, Column::OUTCOME, period, buckets);
    let view = |Bucket { at, counts }: &Bucket| {
        let of = |outcome| counts.get(outcome).copied().unwrap_or_default();
        let (calls, errors) = (counts.values().sum::<u32>(), of("error") + of("unknown"));
        json!({ "at": at, "calls": calls, "refusals": of("denied"), "errors": errors, "asked": of("asked") })
    };
    let chart = services.audit.read(count).await?;
    Ok(Json(json!({ "buckets": chart.buckets.iter().map(view).collect::<Value>() })))
}

pub async fn one(services: AppState, PathParam(id): PathParam) -> JsonResult<Value> {
    let event = services.audit.read(move |db| query::by_id(db, &id)).await?;
    let event = event.ok_or_else(|| Refusal::not_found("No audit event has this id."))?;
    Ok(Json(json!({ "event": parsed(&event.event)? })))
}

fn parsed(event: &str) -> Result<Value, Refusal> {
    serde_json::from_str(event)
        .map_err(|_| Refusal::unavailable("An audit row is damaged. Run `plexus audit verify`."))
}

/// JSON lines, oldest first, read a page at a time so that a slow client holds no transaction open.
pub async fn export(services: AppState, QueryParams(filter): QueryParams<Filter>) -> Response {
    let pages = stream::try_unfold(0, move |after| {
        let filter = filter.clone();
        async move {
            let read =
                move |db: &_| query::page(db, &filter, Cursor::After(after), AUDIT_PAGE_ROWS);
            let rows = services.audit.read(read).await?;
            let next =
                rows.last().map(|last| (rows.iter().map(line).collect::<String>(), last.seq));
            Ok::<_, Refusal>(next)
        }
    });
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(pages)).into_response()
}

/// The event's own text with `seq` and `hash` added last, so that the chain can be checked from it.
fn line(row: &AuditRow) -> String {
    let open = row.event.strip_suffix('}').unwrap_or(&row.event);
    format!("{open},\"seq\":{},\"hash\":{}}}\n", row.seq, json!(row.hash))
}

#[derive(Deserialize)]
pub struct VerifyQuery {
    head: Option<String>,
}

pub async fn verify(
    services: AppState,
    QueryParams(kept): QueryParams<VerifyQuery>,
) -> JsonResult<AuditVerification> {
    Ok(Json(services.audit.read(move |db| verify::verify(db, kept.head.as_deref())).await?))
}
