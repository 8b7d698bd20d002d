//! What nearly every command uses.

pub(crate) use plexus_protocol::text::count;
pub(crate) use serde_json::json;

pub(crate) use crate::{
    client::url_encode,
    environment,
    error::{Error, Exit, Result},
    print::{Printer, TextPage, extended, json_name, local_time, plain},
    shell,
};
