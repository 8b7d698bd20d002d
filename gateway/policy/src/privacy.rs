//! Which exclusions hold for a call. One that is set on a source also holds for every other source
//! that leads to the same files.

use plexus_protocol::{
    exclusion::{Excludable, ExcludedName, ExcludedTag, Exclusions},
    path::RelativePath,
};

use crate::{Catalog, ExclusionKey, ExclusionMatch, RefusalCause, Roster, Source, prelude::*};

/// The exclusions that may hold for calls to one source.
pub struct Privacy<'a> {
    catalog: &'a Catalog,
    roster: &'a Roster,
    target: &'a Source,
    pub keys: BTreeSet<ExclusionKey>,
    /// Those of files outside the source's folders. They hold as soon as a file is moved in.
    pub elsewhere: BTreeSet<ExclusionKey>,
}

impl<'a> Privacy<'a> {
    /// For this agent, or with none for any agent. `None` if the agent has been deleted.
    pub fn of(
        (catalog, roster): (&'a Catalog, &'a Roster),
        agent: Option<&str>,
        target: &'a Source,
    ) -> Option<Self> {
        let own = agent.map(|agent| roster.agent(agent).ok_or(())).transpose().ok()?;
        Some(Self::with(catalog, roster, target, own.into_iter().flat_map(|own| own.exclusions())))
    }

    /// For a program that serves every agent of the source at once.
    pub fn of_all_users(catalog: &'a Catalog, roster: &'a Roster, target: &'a Source) -> Self {
        let of_agents = roster.agents_of(target.id()).flat_map(|agent| agent.exclusions());
        Self::with(catalog, roster, target, of_agents)
    }

    fn with(
        catalog: &'a Catalog,
        roster: &'a Roster,
        target: &'a Source,
        of_agents: impl Iterator<Item = ExclusionKey>,
    ) -> Self {
        let none =
            Self { catalog, roster, target, keys: BTreeSet::new(), elsewhere: BTreeSet::new() };
        let all = catalog.exclusions().chain(of_agents);
        let (keys, mut elsewhere): (_, BTreeSet<_>) = all.partition(|key| none.may_hold(key));
        let is_on_disk = |id: &str| catalog.source(id).is_some_and(|it| it.root().is_some());
        elsewhere.retain(|key| target.folders().next().is_some() && is_on_disk(&key.source));
        Self { keys, elsewhere, ..none }
    }

    fn may_hold(&self, key: &ExclusionKey) -> bool {
        let Some(origin) = self.catalog.source(&key.source) else { return false };
        match origin.root() {
            _ if origin.id() == self.target.id() => true,
            None => {
                origin.is_remote_vault()
                    && (self.target.is_remote_vault() || self.target.folders().next().is_some())
            }
            Some(root) => {
                let mut paths = self.matches(key).filter_map(|found| found.path.as_deref());
                self.target.is_remote_vault()
                    || self.reaches(root)
                    || paths.any(|path| self.reaches(path))
            }
        }
    }

    fn reaches(&self, path: &str) -> bool {
        self.target.folders().any(|own| inside(own, path).or(inside(path, own)).is_some())
    }

    fn matches(&self, key: &ExclusionKey) -> impl Iterator<Item = &'a ExclusionMatch> + use<'a> {
        self.roster.exclusion(key).into_iter().flat_map(|record| &record.matches)
    }

    /// Whether something excluded has gone, and may now be in the source under another name.
    pub fn is_suspended(&self) -> bool {
        let may_be_here = |lost: &ExclusionMatch| {
            let root = self.catalog.source(&lost.source).and_then(|source| source.root());
            lost.source == self.target.id()
                || root.into_iter().chain(lost.path.as_deref()).any(|path| self.reaches(path))
                || (self.target.is_remote_vault() && !lost.vault_paths.is_empty())
        };
        self.keys.iter().flat_map(|key| self.matches(key)).any(|it| it.is_lost && may_be_here(it))
    }

    /// Whether an exclusion may be why a call with this `path` found nothing.
    pub fn explain_not_found(&self, path: Option<&str>) -> Option<RefusalCause> {
        let rules = self.rules();
        let path = path.and_then(|path| RelativePath::parse(path).ok());
        let full =
            self.target.root().zip(path).map(|(root, path)| join(root, &path).to_lowercase());
        if full.is_some_and(|full| {
            rules.paths.iter().any(|it| inside(&it.to_lowercase(), &full).is_some())
        }) {
            return Some(RefusalCause::Excluded);
        }
        let is_judged_here =
            rules.tags.is_empty() && rules.names.is_empty() && rules.vault_paths.is_empty();
        (!is_judged_here).then_some(RefusalCause::PerhapsExcluded)
    }

    /// What the worker must enforce.
    pub fn rules(&self) -> Exclusions {
        let mut rules = Exclusions::default();
        for key in &self.keys {
            let origin = self.catalog.source(&key.source);
            let Some((origin, kind)) = origin.and_then(|it| Some((it, it.excludable()?))) else {
                continue;
            };
            match (kind, kind.tag(&key.what)) {
                (Excludable::Domains, _) => rules.domains.push(key.what.clone()),
                (Excludable::Names, _) => rules.names.push(self.name(key)),
                (_, Some(tag)) => {
                    let folder = origin.root().filter(|_| !self.target.is_remote_vault());
                    let (name, folder) = (tag.to_owned(), folder.map(String::from));
                    rules.tags.push(ExcludedTag { name, folder });
                }
                (_, None) => self.add_path(key, origin, &mut rules),
            }
        }
        rules
    }

    fn name(&self, key: &ExclusionKey) -> ExcludedName {
        let own = self.matches(key).filter(|found| !found.is_lost && found.path.is_none());
        ExcludedName { what: key.what.clone(), ids: own.map(|found| found.id.clone()).collect() }
    }

    fn add_path(&self, key: &ExclusionKey, origin: &Source, rules: &mut Exclusions) {
        let Ok(relative) = RelativePath::parse(&key.what) else { return };
        let typed = origin.root().map(|root| join(root, &relative));
        if typed.is_none() {
            rules.names.extend((origin.id() == self.target.id()).then(|| self.name(key)));
            rules.vault_paths.push(relative);
        }
        let found = self.matches(key).filter_map(|found| found.path.clone());
        let paths: BTreeSet<String> = found.chain(typed).collect();
        if self.target.is_remote_vault() {
            let known = paths.iter().flat_map(|path| self.catalog.vault_paths(path));
            let found = self.matches(key).flat_map(|found| &found.vault_paths).map(String::as_str);
            let all: BTreeSet<&str> = known.chain(found).collect();
            rules.vault_paths.extend(all.into_iter().flat_map(RelativePath::parse));
        } else {
            rules.paths.extend(paths.into_iter().filter(|path| self.reaches(path)));
            let jailed =
                self.matches(key).filter(|it| self.target.plan.jail.is_some() && !it.is_lost);
            let files = jailed.filter_map(|found| Some((found.path.clone()?, found.id.clone())));
            rules.identities.extend(files.filter(|(path, _)| self.reaches(path)));
        }
    }
}

impl Catalog {
    /// Those that sources have for every agent. A disabled source's count too.
    pub fn exclusions(&self) -> impl Iterator<Item = ExclusionKey> {
        self.sources().flat_map(|it| it.excluded().map(|what| ExclusionKey::new(it.id(), what)))
    }

    /// The path inside each vault source's folder that holds it, and an empty one for each that it
    /// holds.
    fn vault_paths<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let vaults = self.sources().filter(|it| it.excludable() == Some(Excludable::Vault));
        let roots = vaults.filter_map(|vault| vault.root());
        roots.filter_map(move |root| inside(root, path).or(inside(path, root).map(|_| "")))
    }
}

pub fn join(folder: &str, path: &RelativePath) -> String {
    format!("{}/{path}", folder.trim_end_matches('/'))
}

/// The rest of `path`, if it is `folder` or lies inside it.
pub fn inside<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
