//! The health messages of a source that is fake, or is not set up.
//!
//! Health gives these only as sentences, so they are recognised by comparing them with the sources' plans.
//! A sentence that is in no plan counts as a fault.

use plexus_protocol::{
    plan::{HostEnv, Plan, Prerequisite},
    source::Settings,
};

use crate::environment;

pub struct KnownMessages {
    not_set_up: Vec<String>,
    fakes: Vec<String>,
}

impl KnownMessages {
    pub fn find() -> Self {
        let real = plans(&environment::host_without_settings());
        let notes = plans(&environment::host_with_fakes()).into_iter().zip(&real);
        let fakes = notes.filter(|(fake, real)| fake.note != real.note);
        let fakes = fakes.filter_map(|(fake, _)| fake.note).collect();
        let prerequisites = real.into_iter().flat_map(|plan| plan.prerequisites);
        Self { not_set_up: prerequisites.filter_map(setup_hint).collect(), fakes }
    }

    /// The source was never set up, its program is not installed, or it is for another platform.
    pub fn is_not_set_up(&self, detail: &str) -> bool {
        self.not_set_up.iter().any(|remedy| detail.starts_with(remedy))
    }

    pub fn is_fake(&self, detail: &str) -> bool {
        self.fakes.iter().any(|note| detail.ends_with(note))
    }
}

fn plans(host: &HostEnv) -> Vec<Plan> {
    plexus_sources::kinds().iter().map(|kind| (kind.plan)(&Settings::new(), host)).collect()
}

fn setup_hint(prerequisite: Prerequisite) -> Option<String> {
    match prerequisite {
        Prerequisite::Unmet { remedy }
        | Prerequisite::Program { remedy, .. }
        | Prerequisite::NotOnlySnaps { remedy, .. }
        | Prerequisite::AnyPath { remedy, .. } => Some(remedy),
        // The owner chose that folder, so its loss is a fault.
        Prerequisite::Folder { .. } | Prerequisite::FolderIfPresent { .. } => None,
    }
}
