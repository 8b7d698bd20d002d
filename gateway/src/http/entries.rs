//! Manifest entries: capabilities and skills as clients see them.

use std::sync::Arc;

use futures_util::future::join_all;
use plexus_policy::{CapabilityRef, Source};
use plexus_protocol::capability::{Skill, Verb};
use plexus_wire::{
    Health, ManifestEntry, ManifestEntryKind, Schemas, SkillBody, SkillLink, Window,
};

use crate::services::Services;

/// These capabilities, each with whether a standing grant covers it, and their sources' skills.
pub async fn entries(services: &Services, offered: &[(CapabilityRef, bool)]) -> Vec<ManifestEntry> {
    let by_source = offered.chunk_by(|(a, _), (b, _)| Arc::ptr_eq(&a.source, &b.source));
    let of_source = by_source.map(async |offered| {
        let source = &offered[0].0.source;
        let health = services.sources.health(source).await;
        let capabilities = offered
            .iter()
            .map(|(capability, standing)| capability_entry(capability, *standing, &health));
        let skills = source.skills().map(|(id, body)| skill_entry(source, id, body, &health));
        capabilities.chain(skills).collect::<Vec<_>>()
    });
    let mut entries = Vec::from_iter(join_all(of_source).await.into_iter().flatten());
    entries.sort_by(|a, b| a.id.cmp(&b.id));
    entries
}

fn capability_entry(capability: &CapabilityRef, standing: bool, health: &Health) -> ManifestEntry {
    let source = &capability.source;
    let skills = source.skills().map(|(id, skill)| SkillLink { id, label: skill.label.into() });
    let (input, output) = (capability.input_schema.clone(), capability.output_schema.clone());
    ManifestEntry {
        id: capability.id(),
        source: source.id().into(),
        kind: ManifestEntryKind::Capability,
        label: capability.label.clone(),
        describe: source.named_in(&capability.describe),
        grants: vec![capability.verb],
        transport: capability.transport().into(),
        io: Some(Schemas { input, output }),
        skills: Some(skills.collect()),
        body: None,
        provenance: source.provenance(),
        sensitivity: capability.verb.into(),
        recommended_trust_window: Window::recommended(capability.verb),
        health: health.clone(),
        long_running: capability.long_running,
        standing,
    }
}

fn skill_entry(source: &Source, id: String, skill: &Skill, health: &Health) -> ManifestEntry {
    ManifestEntry {
        id,
        source: source.id().into(),
        kind: ManifestEntryKind::Skill,
        label: skill.label.into(),
        describe: source.named_in(skill.describe),
        grants: Vec::new(),
        transport: "skill".into(),
        io: None,
        skills: None,
        body: Some(SkillBody { markdown: skill.markdown.replace("{source}", source.id()) }),
        provenance: source.provenance(),
        sensitivity: Verb::Read.into(),
        recommended_trust_window: Window::recommended(Verb::Read),
        health: health.clone(),
        long_running: false,
        standing: false,
    }
}
