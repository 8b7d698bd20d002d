//! Which events a query asks for, as conditions on the rows and on their summaries.

use plexus_policy::CALL;
use plexus_wire::{CallResult, Time};
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{columns, search::Search, time_index};

/// This many summaries are sorted in less time than a page takes to read.
const RARE: usize = 200;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub agent_id: Option<String>,
    pub capability_id: Option<String>,
    /// The source of the capability.
    pub source: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub outcome: Option<OutcomeFilter>,
    pub verb: Option<VerbFilter>,
    pub result: Option<CallResult>,
    pub decision: Option<DecisionFilter>,
    #[serde(default)]
    pub search: Search,
    pub since: Option<Time>,
    /// Not included.
    pub until: Option<Time>,
    /// Only `invoke` events.
    #[serde(default)]
    pub calls: bool,
    /// Only the event that ends each call.
    #[serde(skip)]
    pub ends: bool,
    /// Only the events of requests to the owner.
    #[serde(skip)]
    pub requests: bool,
}

/// An event's outcome, with the calls that had to ask told apart from the other `denied`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeFilter {
    Ok,
    Error,
    Asked,
    Denied,
    Unknown,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VerbFilter {
    Read,
    /// Executes too.
    Write,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecisionFilter {
    Approved,
    Denied,
    Unasked,
}

/// One fact of an event, as SQL reads it from a row and from a summary.
#[derive(Clone, Copy)]
pub struct Column {
    pub row: &'static str,
    pub summary: &'static str,
}

impl Column {
    pub const OUTCOME: Self = Self::named("outcome");
    pub const RESULT: Self = Self { row: columns::RESULT, summary: "result" };
    const VERB: Self = Self { row: columns::VERB, summary: "verb" };
    const ASKED: Self = Self { row: columns::ASKED, summary: "asked" };

    const fn named(name: &'static str) -> Self {
        Self { row: name, summary: name }
    }
}

/// A filter in SQL, but for its search. Its values are the first parameters of a statement.
pub struct SqlFilter(Vec<SqlCondition>);

struct SqlCondition {
    column: Column,
    /// Such as `= ?`, if there is a value.
    test: &'static str,
    value: Option<String>,
}

const EQUALS: &str = "= ?";

impl Filter {
    /// The first and the last summarised block that its times allow.
    pub(super) fn blocks(&self, db: &Connection) -> rusqlite::Result<[i64; 2]> {
        time_index::blocks_of(db, (self.since, self.until))
    }

    pub(super) fn to_sql(&self) -> SqlFilter {
        let name = |value: serde_json::Value| value.as_str().map(str::to_owned);
        let time = |time: Option<Time>| time.map(|time| time.to_string());
        let of_source = |end| self.source.as_ref().map(|id| format!("{id}{end}"));
        let (capability, kind) = (Column::named("capability"), Column::named("type"));
        let compared = [
            (Column { row: "at", summary: "last_at" }, ">= ?", time(self.since)),
            (Column { row: "at", summary: "first_at" }, "< ?", time(self.until)),
            (Column::OUTCOME, EQUALS, name(json!(self.outcome))),
            (Column::named("agent"), EQUALS, self.agent_id.clone()),
            (capability, EQUALS, self.capability_id.clone()),
            // A slash is the character after the dot.
            (capability, "> ?", of_source('.')),
            (capability, "< ?", of_source('/')),
            (kind, EQUALS, self.kind.clone()),
            (kind, EQUALS, self.calls.then(|| CALL.to_owned())),
            (Column::RESULT, EQUALS, name(json!(self.result))),
        ];
        let mut fixed = match self.decision {
            None => vec![],
            Some(DecisionFilter::Approved) => vec![
                (Column::ASKED, "= TRUE"),
                (Column::RESULT, "NOT IN ('denied', 'withdrawn', 'expired')"),
            ],
            Some(DecisionFilter::Denied) => vec![(Column::RESULT, "= 'denied'")],
            Some(DecisionFilter::Unasked) => vec![(Column::ASKED, "= FALSE")],
        };
        fixed.extend(self.verb.map(|verb| match verb {
            VerbFilter::Read => (Column::VERB, "= 'read'"),
            VerbFilter::Write => (Column::VERB, "!= 'read'"),
        }));
        fixed.extend(self.requests.then_some((Column::ASKED, "= TRUE")));
        fixed.extend(self.ends.then_some((Column::RESULT, "IS NOT NULL")));
        let compared = compared.into_iter().filter(|(_, _, value)| value.is_some());
        let fixed = fixed.into_iter().map(|(column, test)| (column, test, None));
        let condition = |(column, test, value)| SqlCondition { column, test, value };
        SqlFilter(compared.chain(fixed).map(condition).collect())
    }
}

impl SqlFilter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The parameters of a statement that has `more` of its own.
    pub fn parameters<'a>(&'a self, more: &'a [i64]) -> impl rusqlite::Params + 'a {
        let own =
            self.0.iter().filter_map(|each| Some(each.value.as_ref()? as &dyn rusqlite::ToSql));
        params_from_iter(own.chain(more.iter().map(|number| number as _)))
    }

    /// What follows `FROM`, for the matching rows from one `seq` to another.
    pub fn rows(&self) -> String {
        // Asking a damaged row for its columns would fail the whole query.
        let is_json = if self.is_empty() { "" } else { "json_valid(event) AND " };
        format!("audit WHERE {is_json}{}seq BETWEEN ? AND ?", self.conditions(|column| column.row))
    }

    /// What follows `FROM`, for the summaries that may match, from one block to another.
    pub fn summaries(&self, db: &Connection) -> rusqlite::Result<String> {
        let (index, conditions) = (self.best_index(db)?, self.conditions(|column| column.summary));
        Ok(format!(
            "audit_blocks INDEXED BY audit_blocks_{index} WHERE {conditions}block BETWEEN ? AND ?"
        ))
    }

    fn conditions(&self, sql: fn(Column) -> &'static str) -> String {
        self.0.iter().map(|each| format!("{} {} AND ", sql(each.column), each.test)).collect()
    }

    /// The index of a column whose wanted value is rare. If all are common, a scan in block order
    /// soon fills a page.
    fn best_index(&self, db: &Connection) -> rusqlite::Result<&'static str> {
        for SqlCondition { column, value, .. } in self.0.iter().filter(|it| it.test == EQUALS) {
            let column = column.summary;
            let many =
                format!("SELECT 1 FROM audit_blocks WHERE {column} = ? LIMIT 1 OFFSET {RARE}");
            if !db.prepare(&many)?.exists([value])? {
                return Ok(column);
            }
        }
        Ok("block")
    }
}
