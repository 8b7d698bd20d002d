//! Warns of an agent's path limits that name nothing, or that another source gets around. Unlike an
//! exclusion, a limit counts letter case, and holds in one source only.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::future::join_all;
use plexus_policy::{Agent, CapabilityRef, Catalog, Constraint, Source, inside, source_of};
use plexus_protocol::{
    exclusion::{Item, ItemQuery, path_exclusion},
    path::RelativePath,
};
use tokio::time::timeout;

use super::{
    ask_all,
    report::{CHECK_WAIT, Depth, did_you_mean},
};
use crate::services::Services;

/// How many paths of a source are looked up.
const CHECKED_PATHS: usize = 20;

/// Takes constraints by capability. A source that does not answer gets no warning.
pub async fn warnings(
    services: &'static Services,
    constraints: &BTreeMap<String, Constraint>,
    depth: Depth,
) -> Vec<String> {
    let mut by_source = BTreeMap::<_, BTreeSet<_>>::new();
    for (id, constraint) in constraints {
        let paths = constraint.paths().filter(|path| !path.is_root());
        by_source.entry(source_of(id)).or_default().extend(paths.cloned());
    }
    let catalog = services.catalog();
    let checks = by_source.into_iter().filter_map(|(id, paths)| {
        let has_files = |source: &Source| source.excludable().is_some_and(|it| it.is_files());
        let source = catalog.source(id).filter(|source| has_files(source))?.clone();
        let paths = paths.into_iter().take(CHECKED_PATHS).collect();
        // A task of its own, so that the worker's deadline holds after this wait has ended.
        let checking = tokio::spawn(async move { check(services, &source, paths, depth).await });
        Some(timeout(CHECK_WAIT, checking))
    });
    join_all(checks).await.into_iter().flatten().flatten().flatten().collect()
}

/// For each source with no path limit whose folder overlaps that of a source whose reads have one.
pub fn ways_around(catalog: &Catalog, agent: &Agent) -> Vec<String> {
    let held = |source: &Arc<Source>| {
        Vec::from_iter(source.capabilities().filter(|it| agent.subset.contains(&it.id())))
    };
    let is_limited = |capability: &CapabilityRef| {
        agent.constraints.get(&capability.id()).is_some_and(|it| it.paths().next().is_some())
    };
    let limits_reads = |source: &&Arc<Source>| {
        held(source).iter().any(|it| !it.verb.has_effect() && is_limited(it))
    };
    let warning = |free: &Arc<Source>| {
        let (root, own) = (free.root()?, held(free));
        let overlaps = |other: &&Arc<Source>| {
            other.root().is_some_and(|other| inside(other, root).or(inside(root, other)).is_some())
        };
        let limited = catalog.sources().filter(overlaps).find(limits_reads)?;
        (!own.is_empty() && !own.iter().any(is_limited)).then(|| {
            let (limited, free) = (limited.id(), free.id());
            format!("The limit in {limited} does not hold in {free}, which has the same files.")
        })
    };
    catalog.sources().filter_map(warning).collect()
}

async fn check(
    services: &Services,
    source: &Source,
    paths: Vec<RelativePath>,
    depth: Depth,
) -> Vec<String> {
    let ask = async |query| ask_all(services, source, vec![query]).await.remove(0).ok();
    let mut warnings = Vec::new();
    for path in paths {
        let what = path_exclusion(path.as_str());
        let Some(mut similar) = ask(ItemQuery::Named(what.clone())).await else { break };
        let is_it =
            |item: &Item| RelativePath::parse(&item.what).is_ok_and(|it| it.is_within(&path));
        if similar.iter().any(is_it) {
            continue;
        }
        let problem = match similar.is_empty() {
            true => "names nothing yet.",
            false => "names nothing, since a limit must match in letter case and punctuation.",
        };
        if depth < Depth::NearMatches {
            similar.clear();
        } else if similar.is_empty() {
            similar = ask(ItemQuery::Near(what)).await.unwrap_or_default();
        }
        let names = similar.iter().filter(|item| item.kind != "tag").map(|item| &*item.what);
        let guess = did_you_mean(&Vec::from_iter(names));
        warnings.push(format!("The limit to `{path}` in {} {problem}{guess}", source.id()));
    }
    warnings
}
