//! What the sources themselves say when they are fake, or have nothing to work with.
//!
//! Health gives these only as sentences, so they are recognised by the plans that they come from.
//! A sentence that no plan here holds counts as a fault.

use plexus_protocol::{
    plan::{Host, Plan, Prerequisite},
    source::Settings,
};

use crate::run::serve;

pub struct Declared {
    absences: Vec<String>,
    fakes: Vec<String>,
}

impl Declared {
    pub fn find() -> Self {
        let real = plans(&serve::bare_surroundings());
        let notes = plans(&serve::fake_surroundings()).into_iter().zip(&real);
        let fakes = notes.filter(|(fake, real)| fake.note != real.note);
        let fakes = fakes.filter_map(|(fake, _)| fake.note).collect();
        let prerequisites = real.into_iter().flat_map(|plan| plan.prerequisites);
        Self { absences: prerequisites.filter_map(absence).collect(), fakes }
    }

    /// The source was never set up, its program is not installed, or it is for another platform.
    pub fn is_absence(&self, detail: &str) -> bool {
        self.absences.iter().any(|cure| detail.starts_with(cure))
    }

    pub fn is_fake(&self, detail: &str) -> bool {
        self.fakes.iter().any(|note| detail.ends_with(note))
    }
}

fn plans(host: &Host) -> Vec<Plan> {
    plexus_sources::kinds().iter().map(|kind| (kind.plan)(&Settings::new(), host)).collect()
}

fn absence(prerequisite: Prerequisite) -> Option<String> {
    match prerequisite {
        Prerequisite::Unmet { cure }
        | Prerequisite::Program { cure, .. }
        | Prerequisite::AnyPath { cure, .. } => Some(cure),
        // The owner chose that folder, so its loss is a fault.
        Prerequisite::Folder { .. } | Prerequisite::FolderIfPresent { .. } => None,
    }
}
