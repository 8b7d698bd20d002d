//! Server-sent events.

use std::{convert::Infallible, sync::Arc};

use axum::response::{
    IntoResponse, Response,
    sse::{Event, KeepAlive, Sse},
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Map, Value};

use crate::notice::{Notice, Notices};

/// Every notice from now on. It ends for a listener that has missed one, who must then catch up.
pub fn notices(notices: &Notices) -> impl Stream<Item = Arc<Notice>> + use<> {
    stream::unfold(notices.listen(), |mut listener| async {
        Some((listener.recv().await.ok()?, listener))
    })
}

pub fn respond(notices: impl Stream<Item = Arc<Notice>> + Send + 'static) -> Response {
    // The comment tells a client that it is listening, before it does what it wants to hear about.
    let events =
        stream::iter([Event::default().comment("listening")]).chain(notices.map(|n| event(&n)));
    Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new()).into_response()
}

fn event(notice: &Notice) -> Event {
    let mut data = Map::from_iter([("type".to_owned(), notice.kind.into())]);
    data.extend(notice.data.as_object().cloned().unwrap_or_default());
    Event::default().event(notice.kind).data(Value::Object(data).to_string())
}
