//! Which events a query asks for, as conditions on the rows and on their summaries.

use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{eras, event::CALL};
use crate::clock::Time;

/// This many summaries are sorted in less time than a page takes to read.
const FEW: usize = 200;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub agent_id: Option<String>,
    pub capability_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub outcome: Option<Ending>,
    pub since: Option<Time>,
    /// Not included.
    pub until: Option<Time>,
    /// Leaves out the bookkeeping.
    #[serde(default)]
    pub calls: bool,
}

/// An event's outcome, with the calls that had to ask told apart from the other `denied`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Ok,
    Error,
    Asked,
    Denied,
    Unknown,
}

/// A filter in SQL. Its values are the first parameters of a statement.
pub struct Tests(Vec<Test>);

struct Test {
    of_row: &'static str,
    of_summary: &'static str,
    operator: &'static str,
    value: String,
}

impl Filter {
    /// The first and the last summarised block that its times allow.
    pub(super) fn blocks(&self, db: &Connection) -> rusqlite::Result<[i64; 2]> {
        eras::blocks_of(db, (self.since, self.until))
    }

    pub(super) fn tests(&self) -> Tests {
        let outcome = self.outcome.and_then(|outcome| json!(outcome).as_str().map(str::to_owned));
        let tests = [
            ("at", "last_at", ">=", self.since.map(|time| time.to_string())),
            ("at", "first_at", "<", self.until.map(|time| time.to_string())),
            ("outcome", "outcome", "=", outcome),
            ("agent", "agent", "=", self.agent_id.clone()),
            ("capability", "capability", "=", self.capability_id.clone()),
            ("type", "type", "=", self.kind.clone()),
            ("type", "type", "=", self.calls.then(|| CALL.to_owned())),
        ];
        let given = |(of_row, of_summary, operator, value): (_, _, _, Option<_>)| {
            Some(Test { of_row, of_summary, operator, value: value? })
        };
        Tests(tests.into_iter().filter_map(given).collect())
    }
}

impl Tests {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The parameters of a statement that has `more` of its own.
    pub fn and<'a>(&'a self, more: &'a [i64]) -> impl rusqlite::Params + 'a {
        let own = self.0.iter().map(|test| &test.value as &dyn rusqlite::ToSql);
        params_from_iter(own.chain(more.iter().map(|number| number as _)))
    }

    /// What follows `FROM`, for the matching rows from one `seq` to another.
    pub fn rows(&self) -> String {
        // Asking a damaged row for its columns would fail the whole query.
        let is_sound = if self.is_empty() { "" } else { "json_valid(event) AND " };
        format!("audit WHERE {is_sound}{}seq BETWEEN ? AND ?", self.conditions(|test| test.of_row))
    }

    /// What follows `FROM`, for the summaries that may match, from one block to another.
    pub fn summaries(&self, db: &Connection) -> rusqlite::Result<String> {
        let (index, tests) = (self.best_index(db)?, self.conditions(|test| test.of_summary));
        Ok(format!(
            "audit_blocks INDEXED BY audit_blocks_{index} WHERE {tests}block BETWEEN ? AND ?"
        ))
    }

    fn conditions(&self, column: fn(&Test) -> &str) -> String {
        self.0.iter().map(|test| format!("{} {} ? AND ", column(test), test.operator)).collect()
    }

    /// That of a name which few have. Otherwise a walk in order soon fills a page.
    fn best_index(&self, db: &Connection) -> rusqlite::Result<&'static str> {
        for Test { of_summary: column, value, .. } in self.0.iter().filter(|t| t.operator == "=") {
            let many =
                format!("SELECT 1 FROM audit_blocks WHERE {column} = ? LIMIT 1 OFFSET {FEW}");
            if !db.prepare(&many)?.exists([value])? {
                return Ok(column);
            }
        }
        Ok("block")
    }
}
