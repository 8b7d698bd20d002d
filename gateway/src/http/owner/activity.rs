//! The audit as one entry for each call: pages, one entry, counts and an export.

use std::time::Duration;

use axum::{body::Body, http::header};
use futures_util::stream;
use plexus_protocol::limits::AUDIT_PAGE_ROWS;
use plexus_wire::{CallEntry, CallPage};
use serde_json::{Value, json};

use super::audit::{ChartQuery, PagingQuery};
use crate::{
    audit::{
        calls,
        chart::Chart,
        filter::{Column, Filter},
        query::{self, Cursor},
    },
    http::prelude::*,
};

/// The least that a chart of all time spans, so that a first call does not fill it.
const SHORTEST_CHART: Duration = Duration::from_hours(1);

pub async fn page(
    services: AppState,
    QueryParams(filter): QueryParams<Filter>,
    QueryParams(paging): QueryParams<PagingQuery>,
) -> JsonResult<CallPage> {
    Ok(Json(read_page(services, filter, paging.cursor(), paging.limit()).await?))
}

async fn read_page(
    services: &Services,
    filter: Filter,
    cursor: Cursor,
    limit: usize,
) -> Result<CallPage, Refusal> {
    let open = services.authority.run(op::ListOpenRequests {}).await?;
    services.audit.read(move |db| calls::page(db, &filter, &open, cursor, limit)).await
}

pub async fn one(services: AppState, PathParam(id): PathParam) -> JsonResult<CallEntry> {
    let open = services.authority.run(op::ListOpenRequests {}).await?;
    let call = services.audit.read(move |db| calls::find(db, &open, &id)).await?;
    Ok(Json(call.ok_or_else(|| Refusal::not_found("The audit has no call with this id."))?))
}

/// Counts what [`page`] lists, by result. With no `since` or `until` it spans all of those calls.
pub async fn chart(
    services: AppState,
    QueryParams(filter): QueryParams<Filter>,
    QueryParams(asked): QueryParams<ChartQuery>,
) -> JsonResult<Value> {
    let (buckets, until) = (asked.buckets()?, ChartQuery::until(&filter)?);
    let requests = services.authority.run(op::ListOpenRequests {}).await?;
    let count = move |db: &_| {
        let open = calls::open_calls(db, &filter, &requests)?;
        let ends = Filter { ends: true, ..filter };
        let all = query::period(db, &Filter { search: Default::default(), ..ends.clone() })?;
        let times = || all.into_iter().flatten().chain(open.iter().map(|call| call.event.at));
        let until = ends
            .until
            .unwrap_or(times().map(|at| at + Duration::from_millis(1)).fold(until, Ord::max));
        let since = ends.since.unwrap_or(times().fold(until.earlier_by(SHORTEST_CHART), Ord::min));
        let mut chart = Chart::count(db, &ends, Column::RESULT, (since, until), buckets)?;
        for call in &open {
            chart.add(
                &call.event.at.to_string(),
                json!(call.result).as_str().unwrap_or_default(),
                1,
            );
        }
        Ok(chart.buckets)
    };
    let buckets = services.audit.read(count).await?;
    let buckets = buckets.iter().map(|bucket| json!({ "at": bucket.at, "results": bucket.counts }));
    Ok(Json(json!({ "buckets": buckets.collect::<Value>() })))
}

/// Every agent that the audit names, which a removed one still is.
pub async fn agents(services: AppState) -> JsonResult<Value> {
    let agents = services.audit.read(|db| query::distinct(db, &Filter::default(), "agent")).await?;
    Ok(Json(json!({ "agents": agents })))
}

/// JSON lines, oldest first.
pub async fn export(services: AppState, QueryParams(filter): QueryParams<Filter>) -> Response {
    let pages = stream::try_unfold(Some(0), move |after| {
        let filter = filter.clone();
        async move {
            let Some(after) = after else { return Ok::<_, Refusal>(None) };
            let page = read_page(services, filter, Cursor::After(after), AUDIT_PAGE_ROWS).await?;
            let lines: String =
                page.calls.iter().map(|call| format!("{}\n", json!(call))).collect();
            Ok(Some((lines, page.next.and_then(|next| next.parse().ok()))))
        }
    });
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(pages)).into_response()
}
