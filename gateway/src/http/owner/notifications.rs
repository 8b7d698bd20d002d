//! A trial of the desktop's notifications.

use plexus_protocol::call::Finding;

use crate::{console::notifier, http::prelude::*};

pub async fn try_one(services: AppState) -> Json<Finding> {
    Json(notifier::try_one(services).await)
}
