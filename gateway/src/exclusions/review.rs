//! Compares what exclusions name now with what they named before, and tells for each difference
//! whether it is a rename, a save or a loss. It changes nothing.

use std::{collections::HashMap, iter::zip, sync::Arc};

use plexus_policy::{
    Catalog, ExclusionKey, ExclusionMatch, ExclusionRecord, ExclusionUpdate, Roster, Source,
    inside, join,
};
use plexus_protocol::{
    exclusion::{Excludable, Item},
    failure::Failure,
    path::RelativePath,
};

use super::{
    disk, has_all_holders,
    matches::{self, Known, Lookup},
    on_disk_of,
    search::{self, SearchResults, Wanted},
    unavailable,
};
use crate::{catalog::folders::FolderFault, services::Services};

pub struct Review {
    pub record: ExclusionRecord,
    /// Each match that was renamed, and the record of the exclusion that has its new name.
    pub renames: Vec<(ExclusionMatch, ExclusionRecord)>,
    /// Whether a file has just gone, as it does for a moment in some saves.
    pub may_be_saving: bool,
}

/// A match of the last look.
struct Earlier {
    /// The place of its exclusion among those that are reviewed.
    of: usize,
    before: ExclusionMatch,
    /// The match that has its id, or else the one that has taken its name.
    now: Option<ExclusionMatch>,
    /// Its samples that `now` lacks, if those are most of them.
    missing: Vec<(String, String)>,
    is_in_place: bool,
}

pub async fn review(
    services: &Services,
    (catalog, origin): (&Arc<Catalog>, &Arc<Source>),
    keys: &[ExclusionKey],
    asks_plugin: bool,
) -> Result<Vec<Review>, Failure> {
    let roster = services.roster.borrow().clone();
    let old = |key| roster.exclusion(key).map(|old| old.matches.clone()).unwrap_or_default();
    let known = Vec::from_iter(keys.iter().map(|key| (key.clone(), old(key))));
    let before = Arc::<[_]>::from_iter(known.iter().flat_map(|(_, old)| old).cloned());
    check_not_refused(services, origin, before.clone()).await?;
    let (own, own_keys) = (origin.clone(), keys.to_vec());
    let as_of =
        move || Vec::from_iter(own_keys.iter().map(|it| disk::folder_above_as_of(&own, it)));
    let as_of = on_disk_of(services, origin, as_of).await?;
    let current = matches::current(services, (catalog, origin), &known, asks_plugin).await?;
    let present = current.clone();
    let earlier = on_disk_of(services, origin, move || pair(known, &present)).await?;

    let mut wanted = Vec::new();
    for one in &earlier {
        let of = &one.before;
        wanted.extend(one.is_gone().then_some(Wanted { id: &of.id, of, sample: None }));
        wanted.extend(one.missing.iter().map(|(name, id)| Wanted { id, of, sample: Some(name) }));
    }
    let results = search::by_id(services, catalog, &wanted).await;
    let mut renamed = new_records(services, catalog, (origin, keys), &earlier, &results).await?;
    check_not_refused(services, origin, before).await?;

    let mut reviews = Vec::new();
    for (key, (matches, as_of)) in zip(keys, zip(current, as_of)) {
        let renamed_to = roster.exclusion(key).and_then(|old| old.renamed_to.clone());
        let incomplete_as_of = as_of.filter(|_| matches.is_empty());
        let record = ExclusionRecord { key: key.clone(), matches, incomplete_as_of, renamed_to };
        reviews.push(Review { record, renames: Vec::new(), may_be_saving: false });
    }
    let facts = Facts { catalog, roster: &roster, origin, results };
    for (at, one) in earlier.into_iter().enumerate() {
        let review = &mut reviews[one.of];
        facts.judge(one, renamed.remove(&at).unwrap_or_default(), review);
    }
    Ok(reviews)
}

/// What Plexus may not look at would seem to have gone. The records stay as they are instead.
async fn check_not_refused(
    services: &Services,
    origin: &Source,
    matches: Arc<[ExclusionMatch]>,
) -> Result<(), Failure> {
    if on_disk_of(services, origin, move || matches.iter().any(disk::is_refused)).await? {
        return Err(unavailable(&format!("A folder of this source {}.", FolderFault::Refused)));
    }
    Ok(())
}

impl Review {
    pub fn into_update(mut self) -> ExclusionUpdate {
        let renames = Vec::from_iter(self.renames.into_iter().map(|(_, new)| new));
        self.record.renamed_to =
            renames.last().map(|new| new.key.clone()).or(self.record.renamed_to);
        ExclusionUpdate { record: self.record, renames }
    }
}

impl Earlier {
    fn is_gone(&self) -> bool {
        self.now.as_ref().is_none_or(|now| now.id != self.before.id)
    }
}

fn pair(known: Vec<Known>, current: &[Vec<ExclusionMatch>]) -> Vec<Earlier> {
    let mut all = Vec::new();
    for (of, ((_, old), present)) in zip(known, current).enumerate() {
        for before in &old {
            let replaces = |now: &&ExclusionMatch| {
                (&now.source, &now.what) == (&before.source, &before.what)
                    && now.path.is_some() == before.path.is_some()
                    && (now.path.is_some() || !old.iter().any(|old| old.id == now.id))
            };
            let same = present.iter().find(|now| now.id == before.id);
            let now = same.or_else(|| present.iter().find(replaces)).cloned();
            let missing = now.as_ref().map(|now| disk::missing_samples(before, now));
            let missing = missing.filter(|missing| 2 * missing.len() > before.samples.len());
            let (missing, is_in_place) = (missing.unwrap_or_default(), disk::is_in_place(before));
            all.push(Earlier { of, before: before.clone(), now, missing, is_in_place });
        }
    }
    all
}

/// Makes a record for each name under which the search found something. The keys are indexes into
/// `earlier`. A name that the thing has left again since the search gets no record.
async fn new_records(
    services: &Services,
    catalog: &Catalog,
    (origin, keys): (&Source, &[ExclusionKey]),
    earlier: &[Earlier],
    results: &SearchResults<'_>,
) -> Result<HashMap<usize, Vec<ExclusionRecord>>, Failure> {
    let mut records = HashMap::<_, Vec<_>>::new();
    let is_tag = |what: &str| origin.excludable().is_some_and(|kind| kind.tag(what).is_some());
    for source in catalog.sources() {
        let mut here = Vec::new();
        for (at, one) in earlier.iter().enumerate().filter(|(_, one)| one.is_gone()) {
            let found = results.found.get(&one.before.id).filter(|it| it.0.id() == source.id());
            for item in found.into_iter().flat_map(|(_, items)| items) {
                let old = &keys[one.of].what;
                here.push((at, &one.before, if is_tag(old) { old } else { &item.what }, item));
            }
        }
        let found = if source.root().is_some() && !here.is_empty() {
            let mut lookups = Vec::new();
            for &(_, gone, what, _) in &here {
                lookups.push(Lookup::new(vec![what.clone()], std::slice::from_ref(gone)));
            }
            matches::on_disk(services, source, lookups).await?
        } else {
            here.iter().map(|&(.., item)| vec![matches::in_app(source, item.clone())]).collect()
        };
        for ((at, gone, what, _), matches) in zip(here, found) {
            // The plugin knows the new name too, if the folder is still in the same vault.
            let is_in_plugin = origin.is_remote_vault() && source.id() == gone.source;
            let holder = if is_in_plugin { origin } else { source };
            if (is_tag(what) || matches.iter().any(|now| now.id == gone.id))
                && let Some(Ok(what)) = holder.excludable().map(|kind| kind.normalize(what, None))
            {
                let (key, renamed_to, incomplete_as_of) =
                    (ExclusionKey::new(holder.id(), &what), None, None);
                let record = ExclusionRecord { key, matches, renamed_to, incomplete_as_of };
                records.entry(at).or_default().push(record);
            }
        }
    }
    Ok(records)
}

struct Facts<'a> {
    catalog: &'a Catalog,
    roster: &'a Roster,
    origin: &'a Source,
    results: SearchResults<'a>,
}

impl Facts<'_> {
    /// Adds to `review` that the match was renamed to `new`, or that it is lost, or nothing.
    fn judge(&self, one: Earlier, new: Vec<ExclusionRecord>, review: &mut Review) {
        let (before, results) = (&one.before, &self.results);
        let names = results.found.get(&before.id).map_or(0, |(_, items)| items.len());
        if !new.is_empty() && new.len() == names {
            return review.renames.extend(new.into_iter().map(|new| (before.clone(), new)));
        }
        // The search failed, or the thing has moved on since. The next look tries again.
        let is_unknown = one.is_gone() && (results.unsearched.contains(&before.id) || names > 0);
        let is_first_search = !before.is_lost || before.is_unsearched;
        // A file that takes the name of one that is nowhere else is its next version. Once that was
        // lost, it is another file. A folder is known by its samples.
        let is_saved =
            !is_unknown && is_first_search && !results.in_other_backups.contains(&before.id);
        let may_be_it = !one.is_gone() || !before.samples.is_empty() || is_saved;
        let is_here = match one.now.as_ref().filter(|_| may_be_it) {
            Some(now) => {
                let gone = one.missing.iter().map(|(_, id)| id);
                let gone = gone.filter(|id| !self.is_kept(id, now, &review.record.key));
                2 * gone.count() <= before.samples.len()
            }
            // It has only left the source, as when the source got another folder.
            None if before.path.is_some() => one.is_in_place,
            // It is a remote vault's name for what was followed on disk.
            None => {
                self.origin.is_remote_vault()
                    && (review.record.renamed_to.is_some() || !review.renames.is_empty())
            }
        };
        if !is_here {
            review.may_be_saving |= before.path.is_some() && !before.is_lost;
            let is_unsearched = is_unknown && is_first_search;
            review.record.matches.push(ExclusionMatch {
                is_lost: true,
                is_unsearched,
                ..one.before
            });
        }
    }

    /// Whether a sample that left its place is still hidden from all who have the exclusion `key`.
    fn is_kept(&self, id: &str, folder: &ExclusionMatch, key: &ExclusionKey) -> bool {
        let Some((source, items)) = self.results.found.get(id) else { return false };
        let is_hidden = |item: &Item| {
            let (Some(root), Ok(relative)) = (source.root(), RelativePath::parse(&item.what))
            else {
                return false;
            };
            let path = join(root, &relative);
            let holds = |found: &ExclusionMatch| {
                !found.is_lost && found.path.as_ref().is_some_and(|it| inside(it, &path).is_some())
            };
            let hides_it = |other: &ExclusionRecord| {
                let mut matches = other.matches.iter();
                matches.any(|it| holds(it) && Excludable::Folder.tag(&it.what).is_none())
                    && has_all_holders((self.catalog, self.roster), key, &other.key)
            };
            holds(folder) || self.roster.exclusions().any(hides_it)
        };
        !items.is_empty() && items.iter().all(is_hidden)
    }
}
