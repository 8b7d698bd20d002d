//! What nearly every file of a source uses: the kit's declarations, the protocol's types in their
//! signatures, and serde.

pub use plexus_protocol::{
    call::{Condition, Finding, SourceInit},
    cancel::Cancel,
    capability::{Skill, Verb},
    codec::Json,
    failure::{Failure, Reason},
    history::HistoryRequest,
    launch::{Launcher, LauncherStart},
    path::RelativePath,
    plan::{HostEnv, Plan, Prerequisite},
    preview::{Preview, PreviewOutcome},
    source::{OnChange, Registration, Setting, SettingType, Settings},
};
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};

pub use crate::{
    declare::*,
    exclude::{Excludable, Item},
    failures::{cancelled, internal, unavailable},
    operations::OperationClient,
    paging::{Cursor, NextPage, Pager},
};
