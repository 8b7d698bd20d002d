//! Answers the gateway's questions about what can be excluded, from a source's own listing.

use std::{cell::LazyCell, collections::HashMap};

use plexus_protocol::{
    exclusion::{Excludable, Item, ItemAnswer, ItemQuery, path_exclusion},
    failure::Failure,
    path::RelativePath,
};

use super::{comparable, domains, names, paths::is_within, samples};
use crate::{
    Context, Kind,
    fold::{fold, fold_case},
};

/// The `what` of the item that holds a folder's tags.
pub const TAGS: &str = "#";

const NEAR_MATCHES: usize = 5;
const LEAST_SIMILARITY: f64 = 0.6;
/// How many folders are listed in the search for a near match.
const NEAR_FOLDERS: usize = 200;

pub fn answer<K: Kind>(
    source: &K,
    kind: Excludable,
    queries: &[ItemQuery],
    context: &Context,
) -> Vec<ItemAnswer> {
    let list = |inside: &str| source.items(inside, context);
    let mut listings = Listings::new(&list);
    let by_id = LazyCell::new(|| {
        let ids = Vec::from_iter(queries.iter().filter_map(|query| match query {
            ItemQuery::WithId(id) => Some(id.as_str()),
            _ => None,
        }));
        let mut found = HashMap::<_, Vec<_>>::new();
        for item in source.items_with_ids(&ids, context)? {
            found.entry(item.id.clone()).or_default().push(item);
        }
        Ok::<_, Failure>(found)
    });
    let answer = |query: &ItemQuery| {
        context.cancel.check()?;
        Ok(match (query, kind) {
            (ItemQuery::Inside(what), _) => list(what)?,
            (ItemQuery::WithId(id), _) => {
                by_id.as_ref().map_err(Failure::clone)?.get(id).cloned().unwrap_or_default()
            }
            (ItemQuery::Named(what), Excludable::Names) => {
                names::named(listings.items("")?, what).cloned().collect()
            }
            (ItemQuery::Named(what), Excludable::Domains) => {
                let all = listings.items("")?.iter();
                all.filter(|item| domains::is_within(&item.what, what)).cloned().collect()
            }
            (ItemQuery::Named(what), _) if kind.tag(what).is_some() => {
                let (all, tag) = (listings.items(TAGS)?.iter(), fold_case(what));
                all.filter(|item| is_within(&fold_case(&item.what), &tag)).cloned().collect()
            }
            (ItemQuery::Named(what), _) => listings.at_path(what)?,
            (ItemQuery::Near(what), _) if kind.is_files() => nearest(what, listings.around(what)),
            (ItemQuery::Near(what), _) => nearest(what, listings.items("")?.to_vec()),
            (ItemQuery::Samples(what), _) => samples_of(&list, what)?,
        })
    };
    queries.iter().map(answer).collect()
}

pub type Listing<'a> = &'a dyn Fn(&str) -> ItemAnswer;

/// Lists each folder once, however many exclusions lie in it.
pub struct Listings<'a> {
    list: Listing<'a>,
    folders: HashMap<String, Result<Folder, Failure>>,
}

struct Folder {
    items: Vec<Item>,
    /// The places in `items` of each [`comparable`] name.
    places: HashMap<String, Vec<usize>>,
}

impl<'a> Listings<'a> {
    pub fn new(list: Listing<'a>) -> Self {
        Self { list, folders: HashMap::new() }
    }

    fn folder(&mut self, inside: &str) -> Result<&Folder, Failure> {
        let folder = self.folders.entry(inside.into()).or_insert_with(|| {
            let (items, mut places) = ((self.list)(inside)?, HashMap::<_, Vec<_>>::new());
            for (at, item) in items.iter().enumerate().filter(|(_, item)| item.what != TAGS) {
                places.entry(comparable(&item.name)).or_default().push(at);
            }
            Ok(Folder { items, places })
        });
        folder.as_ref().map_err(Failure::clone)
    }

    fn items(&mut self, inside: &str) -> Result<&[Item], Failure> {
        Ok(&self.folder(inside)?.items)
    }

    /// Several files may match, which differ in letter case or by look-alikes.
    pub fn at_path(&mut self, what: &str) -> ItemAnswer {
        let mut found = vec![expandable("")];
        for name in RelativePath::parse(what)?.segments().map(comparable) {
            for outer in std::mem::take(&mut found).iter().filter(|item| item.is_expandable) {
                let Folder { items, places } = self.folder(&outer.what)?;
                found.extend(places.get(&name).into_iter().flatten().map(|&at| items[at].clone()));
            }
        }
        Ok(found)
    }

    /// The items of the first folders, and the tags: the owner may have left out a folder or a `#`.
    fn around(&mut self, what: &str) -> Vec<Item> {
        let mut list = |inside: &str| self.items(inside).unwrap_or_default().to_vec();
        let parent = what.rsplit_once('/').map_or(String::new(), |(it, _)| path_exclusion(it));
        let (mut items, mut next) = (list(""), 0);
        for _ in 0..NEAR_FOLDERS {
            let Some(offset) = items[next..].iter().position(|it| it.is_expandable) else { break };
            next += offset + 1;
            items.extend(list(&items[next - 1].what));
        }
        if !parent.is_empty() && !items[..next].iter().any(|item| item.what == parent) {
            items.extend(list(&parent));
        }
        items
    }
}

fn expandable(what: &str) -> Item {
    Item { is_expandable: true, ..Item::new("folder", what, what) }
}

fn samples_of(list: Listing, folder: &str) -> ItemAnswer {
    let found = samples::choose(expandable(folder), |folder| {
        let items = list(&folder.what)?.into_iter().filter(|item| !item.name.starts_with('.'));
        Ok::<_, Failure>(items.map(|item| (item.is_expandable, item)).collect())
    })?;
    Ok(found.files.into_iter().chain(found.folders.into_iter().skip(1)).collect())
}

fn nearest(what: &str, items: Vec<Item>) -> Vec<Item> {
    let plain = |text: &str| fold(text.trim_start_matches('#').trim_end_matches(".md"));
    let wanted = plain(what);
    let last_name = wanted.rsplit('/').next().unwrap_or_default();
    let similarity = |item: &Item| {
        let of = strsim::normalized_damerau_levenshtein;
        let name = plain(&item.name);
        let is_part = last_name.len() > 2 && name.contains(last_name);
        let by_name = of(last_name, &name).max(if is_part { LEAST_SIMILARITY } else { 0.0 });
        // The whole path decides between equal names.
        (by_name, of(&wanted, &plain(&item.what)))
    };
    let scored =
        items.into_iter().filter(|item| item.what != TAGS).map(|item| (similarity(&item), item));
    let is_near = |&((name, path), _): &((f64, f64), Item)| {
        name >= LEAST_SIMILARITY || path >= (1.0 + LEAST_SIMILARITY) / 2.0
    };
    let mut near: Vec<_> = scored.filter(is_near).collect();
    near.sort_by(|(a, _), (b, _)| (b.0 + b.1).total_cmp(&(a.0 + a.1)));
    near.dedup_by(|(_, a), (_, b)| a.what == b.what);
    near.into_iter().map(|(_, item)| item).take(NEAR_MATCHES).collect()
}
