//! Which of an app's named things are hidden, such as calendars or mailboxes.

use std::collections::{BTreeSet, HashSet};

use plexus_protocol::{
    exclusion::{ExcludedName, Item},
    failure::{Failure, Reason},
};

use crate::fold::fold;

/// Holds the ids of the hidden items.
#[derive(Default)]
pub struct NameFilter(HashSet<String>);

impl NameFilter {
    pub(crate) fn new(names: &[ExcludedName], all: &[Item]) -> Result<Self, Failure> {
        let mut hidden = HashSet::new();
        for name in names {
            check_unchanged(name, named(all, &name.what))?;
            hidden.extend(name.ids.iter().cloned());
        }
        // Each round reaches at least one level deeper.
        let mut count = 0;
        while std::mem::replace(&mut count, hidden.len()) < hidden.len() {
            for item in all {
                if item.parent.as_ref().is_some_and(|parent| hidden.contains(parent)) {
                    hidden.insert(item.id.clone());
                }
            }
        }
        Ok(Self(hidden))
    }

    /// Whether the item with this id is excluded, or lies inside one that is.
    pub fn hides(&self, id: &str) -> bool {
        self.0.contains(id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Fails if the name no longer means the items that the gateway knows by it. The gateway then
/// follows the rename, or suspends the access. The failure never reaches an agent.
pub fn check_unchanged<'a>(
    name: &ExcludedName,
    now: impl IntoIterator<Item = &'a Item>,
) -> Result<(), Failure> {
    if BTreeSet::from_iter(now.into_iter().map(|item| &item.id)) == name.ids.iter().collect() {
        return Ok(());
    }
    Err(Failure::new(Reason::ExclusionsChanged, "The source's items have changed."))
}

/// The items whose path is `what`, or ends in it: `Taxes` names `iCloud/Home/Taxes`.
pub(super) fn named<'a>(all: &'a [Item], what: &str) -> impl Iterator<Item = &'a Item> + use<'a> {
    let trimmed = |text: &str| fold(text.trim().trim_end_matches('/'));
    let wanted = trimmed(what);
    all.iter().filter(move |item| {
        let path = trimmed(&item.what);
        let before = path.strip_suffix(&wanted);
        // A slash in an item's own name separates nothing.
        before.is_some_and(|before| before.is_empty() || before.ends_with('/'))
            && wanted.len() >= trimmed(&item.name).len()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn items() -> Vec<Item> {
        let account = Item::new("account", "a", "iCloud");
        let home = Item::new("folder", "h", "Caf\u{e9}").inside(&account);
        let taxes = Item::new("folder", "t", "Taxes").inside(&home);
        vec![taxes, Item::new("folder", "w", "Work/Life").inside(&account), home, account]
    }

    fn hidden(what: &str, ids: &[&str]) -> Result<String, Reason> {
        let ids = ids.iter().map(|&id| id.into()).collect();
        let filter = NameFilter::new(&[ExcludedName { what: what.into(), ids }], &items());
        let filter = filter.map_err(|failure| failure.reason)?;
        Ok(["a", "h", "t", "w"].into_iter().filter(|id| filter.hides(id)).collect())
    }

    #[test]
    fn a_name_hides_its_item_and_all_inside_it() {
        assert_eq!(hidden("ICLOUD", &["a"]).unwrap(), "ahtw");
        assert_eq!(hidden("cafe\u{301}", &["h"]).unwrap(), "ht");
        assert_eq!(hidden("Caf\u{e9}/Taxes", &["t"]).unwrap(), "t");
        assert_eq!(hidden("Work/Life", &["w"]).unwrap(), "w");
        assert_eq!(hidden("Life", &[]).unwrap(), "");
        assert_eq!(hidden("axes", &[]).unwrap(), "");
    }

    #[test]
    fn a_name_means_each_of_its_look_alikes() {
        let all = ["Ann’s", "Ann's", "Anns"].map(|name| Item::new("list", name, name));
        for typed in ["ann's", "Ann‘s"] {
            assert_eq!(Vec::from_iter(named(&all, typed).map(|it| &*it.id)), ["Ann’s", "Ann's"]);
        }
    }

    #[test]
    fn a_name_that_means_other_items_now_fails_the_call() {
        assert_eq!(hidden("Bills", &["t"]), Err(Reason::ExclusionsChanged));
        assert_eq!(hidden("Taxes", &[]), Err(Reason::ExclusionsChanged));
    }
}
