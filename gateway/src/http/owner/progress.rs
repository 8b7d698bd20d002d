//! Replies that may take minutes. With `?progress=1` they are event streams, which no client's
//! timeout cuts short.

use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use plexus_wire::ProgressEvent;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::sources::SourceHttpError;
use crate::{
    http::{prelude::*, stream::sse},
    supervision::installer::Progress,
};

/// Further lines are dropped while the client does not read.
const UNREAD_LINES: usize = 256;

#[derive(Deserialize)]
pub struct ProgressQuery {
    progress: Option<u8>,
}

/// Either way, the work is dropped if the client disconnects.
pub async fn respond<Reply: Serialize, Work>(
    query: ProgressQuery,
    work: impl FnOnce(Progress) -> Work,
) -> Response
where
    Work: Future<Output = Result<Reply, SourceHttpError>> + Send + 'static,
{
    if query.progress != Some(1) {
        return work(Box::new(drop)).await.map(Json).into_response();
    }
    let (sender, lines) = mpsc::channel(UNREAD_LINES);
    let work = Box::pin(work(Box::new(move |line| drop(sender.try_send(line)))));
    let events = stream::unfold(Some((work, lines)), |state| async {
        let (mut work, mut lines) = state?;
        Some(tokio::select! {
            biased;
            Some(line) = lines.recv() => (ProgressEvent::Progress(line), Some((work, lines))),
            result = &mut work => {
                let reply = result.map_or_else(|error| json!(error.reply()), |reply| json!(reply));
                (ProgressEvent::Reply(reply), None)
            }
        })
    });
    sse(events.map(|event| Event::default().data(json!(event).to_string())))
}
