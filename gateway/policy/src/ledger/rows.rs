//! How the ledger's changes are stored: one JSON record for each key of a table.

use serde::Serialize;

use super::Change;
use crate::{ExclusionRecord, SiteGrant, prelude::*};

/// The tables that hold one JSON record for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Agents,
    Grants,
    SiteGrants,
    Calls,
    Exclusions,
    Outputs,
    Pause,
    Readings,
    Sources,
    Unexposed,
}

impl Table {
    /// Those that make up the ledger.
    pub const LOADED: [Self; 8] = [
        Self::Agents,
        Self::Grants,
        Self::SiteGrants,
        Self::Calls,
        Self::Exclusions,
        Self::Pause,
        Self::Sources,
        Self::Unexposed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Agents => "agents",
            Self::Grants => "grants",
            Self::SiteGrants => "site_grants",
            Self::Calls => "calls",
            Self::Exclusions => "exclusions",
            Self::Outputs => "outputs",
            Self::Pause => "pause",
            Self::Readings => "readings",
            Self::Sources => "sources",
            Self::Unexposed => "unexposed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub table: Table,
    pub key: String,
    /// `None` deletes the row.
    pub record: Option<String>,
}

impl Change {
    /// How the change is stored, if it outlives the process.
    pub fn row(&self) -> Option<Row> {
        fn text(record: &impl Serialize) -> Option<String> {
            Some(serde_json::to_string(record).expect("a record always serializes"))
        }
        let joined;
        let (table, key, record): (_, &str, _) = match self {
            Self::PutAgent(agent) => (Table::Agents, &agent.id, text(agent)),
            Self::DeleteAgent(id) => (Table::Agents, id, None),
            Self::PutGrant(grant) => (Table::Grants, &grant.id, text(grant)),
            Self::DeleteGrant { id, .. } => (Table::Grants, id, None),
            Self::PutSiteGrant(SiteGrant { agent, site, .. })
            | Self::DeleteSiteGrant { agent, site } => {
                joined = format!("{agent} {} {}", site.source, site.origin);
                let record = if let Self::PutSiteGrant(grant) = self { text(grant) } else { None };
                (Table::SiteGrants, &joined, record)
            }
            Self::PutCall(call) => (Table::Calls, &call.id, text(call)),
            Self::DeleteCall(id) => (Table::Calls, id, None),
            Self::Output { call, output } => (Table::Outputs, call, output.clone()),
            Self::Pause(paused) => (Table::Pause, "paused", text(paused)),
            Self::PutSource(source) => (Table::Sources, &source.id, text(source)),
            Self::DeleteSource(id) => (Table::Sources, id, None),
            Self::Expose { capability, exposed } => {
                (Table::Unexposed, capability, text(capability).filter(|_| !exposed))
            }
            Self::PutExclusion(ExclusionRecord { key, .. }) | Self::DeleteExclusion(key) => {
                joined = format!("{} {}", key.source, key.what);
                let record =
                    if let Self::PutExclusion(record) = self { text(record) } else { None };
                (Table::Exclusions, &joined, record)
            }
            _ => return None,
        };
        Some(Row { table, key: key.to_owned(), record })
    }

    pub fn from_record(table: Table, record: &str) -> serde_json::Result<Self> {
        use serde_json::from_str;
        Ok(match table {
            Table::Agents => Self::PutAgent(from_str(record)?),
            Table::Grants => Self::PutGrant(from_str(record)?),
            Table::SiteGrants => Self::PutSiteGrant(from_str(record)?),
            Table::Calls => Self::PutCall(from_str(record)?),
            Table::Exclusions => Self::PutExclusion(from_str(record)?),
            Table::Outputs | Table::Readings => {
                return Err(serde::de::Error::custom("the table is no part of the ledger"));
            }
            Table::Pause => Self::Pause(from_str(record)?),
            Table::Sources => Self::PutSource(from_str(record)?),
            Table::Unexposed => Self::Expose { capability: from_str(record)?, exposed: false },
        })
    }
}
