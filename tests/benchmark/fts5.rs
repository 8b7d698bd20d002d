//! The baseline of ranked search: SQLite's FTS5 in memory, with the Porter stemmer and BM25.

use std::{fs, path::Path};

use rusqlite::Connection;

use crate::Result;

pub struct Fts5(Connection);

impl Fts5 {
    /// Indexes the name and text of each note in the folder.
    pub fn of(vault: &Path) -> Result<Self> {
        let index = Self(Connection::open_in_memory()?);
        index.0.execute_batch(
            "CREATE VIRTUAL TABLE notes USING fts5(path UNINDEXED, name, text, tokenize = 'porter unicode61');
             BEGIN",
        )?;
        index.add_all(vault, vault)?;
        index.0.execute_batch("COMMIT")?;
        Ok(index)
    }

    fn add_all(&self, vault: &Path, folder: &Path) -> Result {
        let mut insert = self.0.prepare("INSERT INTO notes VALUES (?, ?, ?)")?;
        for entry in fs::read_dir(folder)? {
            let (entry, path) = entry.map(|entry| (entry.file_type(), entry.path()))?;
            if entry?.is_dir() {
                self.add_all(vault, &path)?;
            } else if path.extension().is_some_and(|extension| extension == "md") {
                let name = path.file_stem().and_then(|name| name.to_str());
                insert.execute((
                    path.strip_prefix(vault)?.to_str(),
                    name,
                    fs::read_to_string(&path)?,
                ))?;
            }
        }
        Ok(())
    }

    /// The ten best notes that hold any of its words.
    pub fn best(&self, question: &str) -> Result<Vec<String>> {
        let words = question.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let any = Vec::from_iter(words.map(|word| format!("\"{word}\""))).join(" OR ");
        let mut select = self.0.prepare("SELECT path FROM notes(?) ORDER BY rank LIMIT 10")?;
        Ok(select.query_map([any], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}
