//! A draft's steps that move things or make and remove folders, and where they take a path.

use std::collections::HashMap;

use plexus_kit::fold::fold_case;
use plexus_protocol::path::RelativePath;

use crate::history::Step;

#[derive(Default)]
pub struct Renames {
    /// In order. Their paths must not be changed.
    pub steps: Vec<Step>,
    /// The steps that name each folded path, so that a look-up passes over all others.
    by_path: HashMap<String, Vec<usize>>,
}

pub enum Origin {
    Disk(RelativePath),
    NewFolder,
    Nothing,
}

impl Renames {
    pub fn push(&mut self, step: Step) {
        let paths = match &step {
            Step::Move { from, to, .. } | Step::Trash { from, to, .. } => vec![from, to],
            Step::MakeFolder(path) | Step::RemoveFolder(path) => vec![path],
            Step::Write(_) => Vec::new(),
        };
        for path in paths {
            self.by_path.entry(fold_case(path.as_str())).or_default().push(self.steps.len());
        }
        self.steps.push(step);
    }

    /// Where what is at this path after all steps was before them.
    pub fn origin(&self, path: &RelativePath) -> Origin {
        let (mut path, mut end) = (path.clone(), self.steps.len());
        while let Some(index) = self.naming(&path).into_iter().filter(|it| *it < end).max() {
            match (&self.steps[index], self.steps[index].as_rename()) {
                (_, Some((from, to))) => match path.rebased(to, from) {
                    Some(earlier) => path = earlier,
                    None if path.is_within(from) => return Origin::Nothing,
                    None => {}
                },
                (Step::MakeFolder(made), _) if path == *made => return Origin::NewFolder,
                (Step::MakeFolder(it) | Step::RemoveFolder(it), _) if path.is_within(it) => {
                    return Origin::Nothing;
                }
                _ => {}
            }
            end = index;
        }
        Origin::Disk(path)
    }

    /// Where what was at this path before all steps is after them.
    pub fn destination(&self, path: &RelativePath) -> RelativePath {
        let (mut path, mut start) = (path.clone(), 0);
        while let Some(index) = self.naming(&path).into_iter().filter(|it| *it >= start).min() {
            let moved = self.steps[index].as_rename().and_then(|(from, to)| path.rebased(from, to));
            (path, start) = (moved.unwrap_or(path), index + 1);
        }
        path
    }

    /// The paths that are moved away, and differ from this one only in case or Unicode form.
    pub fn moved_spellings_of(&self, path: &RelativePath) -> impl Iterator<Item = &RelativePath> {
        let moved = self.naming(path).into_iter().filter_map(|it| self.steps[it].as_rename());
        let is_alike = move |from: &&RelativePath| {
            *from != path && fold_case(from.as_str()) == fold_case(path.as_str())
        };
        moved.map(|(from, _)| from).filter(is_alike)
    }

    /// The steps that name this path or a folder on the way to it.
    fn naming(&self, path: &RelativePath) -> Vec<usize> {
        if self.steps.is_empty() {
            return Vec::new();
        }
        let folded = fold_case(path.as_str());
        let ends = folded.match_indices('/').map(|(slash, _)| slash).chain([folded.len()]);
        ends.filter_map(|end| self.by_path.get(&folded[..end])).flatten().copied().collect()
    }
}
