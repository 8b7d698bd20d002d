//! Tells the owner how each exclusion stands.

use std::{borrow::Borrow, iter::zip, time::Duration};

use futures_util::future::join_all;
use plexus_policy::{
    Catalog, ExclusionKey, ExclusionRecord, Privacy, Roster, clip, operations as op, source_of,
};
use plexus_protocol::{
    exclusion::{ItemAnswer, ItemQuery, UNPARSED_NOTES},
    limits::EXCLUSIONS,
    text,
};
use plexus_wire::{ExclusionState, ExclusionView};
use tokio::time::timeout;

use super::{
    all_keys, ask_all, by_source, follow, has_all_holders, is_for_every_agent,
    outdated::{Look, is_followed},
    update,
};
use crate::services::Services;

/// An app may wait for the owner to answer a prompt. The check goes on after this.
pub(super) const CHECK_WAIT: Duration = Duration::from_secs(15);

const NAMED_NOTES: usize = 5;
/// How many exclusions of a source get near matches at once, since each is compared with all items.
const NEAR_QUERIES: usize = 20;

const LOST: &str = "and may now be there under another name. Access to its source is suspended. If \
                    it has a new name, exclude that first. Then confirm that it is gone.";

/// How much is asked of the sources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Only whether files are still in place.
    Files,
    Matches,
    /// Near matches show the owner's data, so this needs the owner's presence.
    NearMatches,
}

pub async fn of_all(services: &'static Services, depth: Depth) -> Vec<ExclusionView> {
    of(services, all_keys(services), depth).await
}

/// Call it after each edit of exclusions: a rename can be followed only once they have been looked at.
pub async fn after_edit(
    services: &'static Services,
    keys: Vec<ExclusionKey>,
    depth: Depth,
) -> Vec<String> {
    // If this fails, maintenance does it.
    let _ = services.authority.run(op::ForgetUnusedExclusions {}).await;
    let mut views = of(services, keys, depth).await;
    views.retain(|view| view.state != ExclusionState::Renamed);
    let lacks_near = |view: &ExclusionView| view.state == ExclusionState::Unmatched;
    let hint = (depth < Depth::NearMatches && views.iter().any(lacks_near))
        .then(|| "`plexus exclusions --check` names near matches.".to_owned());
    let is_suspended = views.iter().any(|view| view.state == ExclusionState::Lost);
    let way_out = is_suspended.then(|| "`plexus exclusions` shows how to confirm it.".to_owned());
    views.into_iter().flat_map(|view| view.message).chain(hint).chain(way_out).collect()
}

/// For each source of this agent's, a warning of what only other agents are kept from.
pub fn only_of_others(services: &Services, agent: &str) -> Vec<String> {
    let (catalog, roster) = (services.catalog(), services.roster.borrow().clone());
    let Some(own) = roster.agent(agent) else { return Vec::new() };
    let mut keys = all_keys(services);
    keys.retain(|key| {
        own.subset.iter().any(|id| source_of(id) == key.source)
            && !own.excludes(key)
            && !is_for_every_agent(&catalog, key)
    });
    let warning = |keys: &[ExclusionKey]| {
        let all = clip(&Vec::from_iter(keys.iter().map(|key| &*key.what)).join(", "), 200);
        format!("{agent} can see what you keep from other agents in {}: {all}.", keys[0].source)
    };
    by_source(&keys).map(warning).collect()
}

async fn of(
    services: &'static Services,
    keys: Vec<ExclusionKey>,
    depth: Depth,
) -> Vec<ExclusionView> {
    let checked = async |keys: Vec<ExclusionKey>| {
        let checking = tokio::spawn(check(services, keys.clone(), depth));
        let found = timeout(CHECK_WAIT, checking).await.ok().and_then(Result::ok);
        let found = found.unwrap_or_else(|| Err("Its source has not answered yet.".into()));
        let found = found.unwrap_or_else(|cause| vec![Err(cause); keys.len()]);
        Vec::from_iter(zip(keys, found).map(|(key, found)| view(services, key, found)))
    };
    let lists = Vec::from_iter(by_source(&keys).map(<[_]>::to_vec));
    join_all(lists.into_iter().map(checked)).await.into_iter().flatten().collect()
}

/// What a source said of an exclusion.
#[derive(Clone, Default)]
struct Findings {
    is_unmatched: bool,
    near: Vec<String>,
    /// For a tag, how many notes it hides because their tags cannot be told, and the first of them.
    unparsed: (usize, Vec<String>),
}

/// Takes the exclusions of one source.
async fn check(
    services: &'static Services,
    keys: Vec<ExclusionKey>,
    depth: Depth,
) -> Result<Vec<Result<Findings, String>>, String> {
    let catalog = services.catalog();
    let source = catalog.source(&keys[0].source).ok_or("Its source has been removed.")?;
    let updated = match depth {
        Depth::Files if source.root().is_none() => Ok(()),
        Depth::Files => update(services, &keys, Look::Disk).await,
        _ => follow::refresh(services, &keys, follow::When::Now).await,
    };
    updated.map_err(|failure| failure.message)?;

    // No record says whether a tag or a domain is in use.
    let is_unrecorded = |key: &ExclusionKey| is_tag(&catalog, key) || !is_followed(source, key);
    let asked = keys.iter().filter(|key| depth > Depth::Files && is_unrecorded(key));
    let mut queries = Vec::from_iter(asked.map(|key| ItemQuery::Named(key.what.clone())));
    let asks_unparsed = depth > Depth::Files && keys.iter().any(|key| is_tag(&catalog, key));
    queries.extend(asks_unparsed.then(|| ItemQuery::Inside(UNPARSED_NOTES.into())));
    let mut answers =
        Vec::from_iter(ask_all(services, source, queries).await.into_iter().map(names));
    let unparsed = answers.pop_if(|_| asks_unparsed).unwrap_or(Ok(Vec::new()));
    let (mut answers, roster) = (answers.into_iter(), services.roster.borrow().clone());
    let findings = |key: &ExclusionKey| {
        let is_unmatched = match roster.exclusion(key) {
            _ if is_unrecorded(key) => answers.next().transpose()?.is_some_and(|it| it.is_empty()),
            Some(record) => record.matches.is_empty(),
            None => return Err("Its source has not been asked yet.".to_owned()),
        };
        let mut found = Findings { is_unmatched, ..Findings::default() };
        if is_tag(&catalog, key) {
            let notes = unparsed.as_ref()?;
            let shown = if depth == Depth::NearMatches { NAMED_NOTES } else { 0 };
            found.unparsed = (notes.len(), notes.iter().take(shown).cloned().collect());
        }
        Ok(found)
    };
    let mut all = Vec::from_iter(keys.iter().map(findings));

    let (mut unmatched, mut queries) = (Vec::new(), Vec::new());
    for (key, found) in zip(&keys, &mut all).filter(|_| depth == Depth::NearMatches) {
        let is_renamed = roster.exclusion(key).is_some_and(|it| it.renamed_to.is_some());
        if let Ok(found @ Findings { is_unmatched: true, .. }) = found
            && !is_renamed
            && queries.len() < NEAR_QUERIES
        {
            unmatched.push(found);
            queries.push(ItemQuery::Near(key.what.clone()));
        }
    }
    for (found, near) in zip(unmatched, ask_all(services, source, queries).await) {
        found.near = names(near).unwrap_or_default();
    }
    Ok(all)
}

fn names(answer: ItemAnswer) -> Result<Vec<String>, String> {
    Ok(answer.map_err(|failure| failure.message)?.into_iter().map(|item| item.what).collect())
}

fn is_tag(catalog: &Catalog, key: &ExclusionKey) -> bool {
    let kind = catalog.source(&key.source).and_then(|source| source.excludable());
    kind.is_some_and(|kind| kind.tag(&key.what).is_some())
}

fn view(
    services: &Services,
    key: ExclusionKey,
    checked: Result<Findings, String>,
) -> ExclusionView {
    let (catalog, roster) = (services.catalog(), services.roster.borrow().clone());
    let record = roster.exclusion(&key);
    let renamed = record.filter(|it| it.matches.is_empty()).and_then(|it| it.renamed_to.as_ref());
    let (state, first) = match (&checked, renamed) {
        _ if let Some(lost) = record.filter(|record| record.is_lost()) => {
            (ExclusionState::Lost, Some(about_loss(&catalog, &roster, lost)))
        }
        (_, Some(new)) if !has_all_holders((&catalog, &roster), &key, new) => (
            ExclusionState::Unmatched,
            Some(format!(
                "matches nothing now. It was renamed to `{}` in {}, which is not excluded for all who have the old name.",
                new.what, new.source
            )),
        ),
        (_, Some(ExclusionKey { source, what })) => (
            ExclusionState::Renamed,
            Some(format!(
                "was renamed to `{what}` in {source}, which was excluded too. The old name stays closed until you lift it."
            )),
        ),
        (Err(cause), _) => {
            (ExclusionState::Unchecked, Some(format!("could not be checked. {cause}")))
        }
        (Ok(Findings { is_unmatched: false, .. }), _) => (ExclusionState::Ok, None),
        (Ok(Findings { near, .. }), _) => {
            (ExclusionState::Unmatched, Some(format!("matches nothing yet.{}", did_you_mean(near))))
        }
    };
    let Findings { near, unparsed, .. } = checked.unwrap_or_default();
    let all = first
        .into_iter()
        .chain(about_unparsed(unparsed))
        .chain(about_jails(&catalog, &roster, &key));
    let sentences = Vec::from_iter(all).join(" It ");
    let agents = roster.agents().filter(|agent| agent.excludes(&key));
    ExclusionView {
        for_every_agent: is_for_every_agent(&catalog, &key),
        agents: agents.map(|agent| agent.id.clone()).collect(),
        state,
        message: (!sentences.is_empty())
            .then(|| format!("`{}` in {} {sentences}", key.what, key.source)),
        near,
        source: key.source,
        what: key.what,
    }
}

/// A sentence to append, which is empty if there is nothing to suggest.
pub(super) fn did_you_mean(names: &[impl Borrow<str>]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!(" Did you mean `{}`?", names.join("`, `"))
    }
}

fn about_loss(catalog: &Catalog, roster: &Roster, record: &ExclusionRecord) -> String {
    let (lost, present): (Vec<_>, Vec<_>) = record.matches.iter().partition(|it| it.is_lost);
    let is_replaced = present.iter().any(|now| lost.iter().all(|old| old.id != now.id));
    let cause = if is_replaced {
        "has gone, though another has its name,"
    } else {
        "has gone or been emptied,"
    };
    let source = &record.key.source;
    let used = catalog.source(source).map_or(0, |it| it.excluded().count());
    let needed = roster.exclusions().filter(|it| it.key.source == *source && it.is_lost()).count();
    if is_for_every_agent(catalog, &record.key) && used + needed > EXCLUSIONS {
        return format!(
            "{cause} {LOST} No rename can be followed past a source's limit of {EXCLUSIONS} exclusions."
        );
    }
    format!("{cause} {LOST}")
}

fn about_unparsed((count, first): (usize, Vec<String>)) -> Option<String> {
    let notes = text::count(count, "note");
    let names = if first.is_empty() {
        String::new()
    } else {
        format!(", such as `{}`", first.join("`, `"))
    };
    (count > 0).then(|| {
        format!("also hides {notes} whose front matter or encoding cannot be read{names}.")
    })
}

fn about_jails(catalog: &Catalog, roster: &Roster, key: &ExclusionKey) -> Option<String> {
    let jailed =
        catalog.enabled().filter(|source| source.plan.jail.is_some() && is_tag(catalog, key));
    let open = jailed
        .filter(|source| roster.agents_of(source.id()).next().is_some())
        .filter(|source| Privacy::of_all_users(catalog, roster, source).keys.contains(key));
    let open = Vec::from_iter(open.map(|source| source.id())).join(", ");
    (!open.is_empty()).then(|| {
        format!("is not hidden from {open}: a jail can hide a folder or a file, but not a tag.")
    })
}
