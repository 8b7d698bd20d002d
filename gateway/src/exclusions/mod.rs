//! Keeps each exclusion on the thing that it names. Before a call, the gateway sees that what is
//! excluded is still where it was. If not, it follows the rename, or suspends the access.

pub mod disk;
mod follow;
pub mod limits;
mod matches;
mod outdated;
pub mod report;
mod review;
mod search;

use std::{
    collections::{HashMap, HashSet},
    future::pending,
    sync::Arc,
};

use parking_lot::Mutex;
use plexus_policy::{Catalog, ExclusionKey, Privacy, Roster, Source, operations as op};
use plexus_protocol::{
    call::CallConstraints,
    exclusion::{Exclusions, Item, ItemAnswer, ItemQuery},
    failure::{Failure, Reason},
    frame::WorkerRequest,
    limits::{APP_DEADLINE, FILE_DEADLINE},
};
use plexus_wire::Refusal;
use tokio::time::Instant;

use self::{
    follow::When,
    outdated::{Look, outdated},
};
use crate::{services::Services, supervision::handle::JobReply};

/// How often a call is repeated because what is excluded moved under it.
const REPEATS: u32 = 3;

const SUSPENDED: &str = "Your access to this source is suspended until the owner looks at it. Ask \
                         them to run `plexus status`.";

#[derive(Default)]
pub struct ExclusionTracker {
    /// By source. Held while its exclusions are followed.
    following: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    searched_at: Mutex<HashMap<ExclusionKey, Instant>>,
}

/// The exclusions of one call, from before it is sent until its reply can be trusted.
pub struct ExclusionGuard<'a> {
    services: &'static Services,
    /// `None` for what no agent may know of.
    agent: Option<&'a str>,
    source: &'a Source,
    sent: Exclusions,
    repeats: u32,
}

impl<'a> ExclusionGuard<'a> {
    pub fn new(services: &'static Services, agent: Option<&'a str>, source: &'a Source) -> Self {
        Self { services, agent, source, sent: Exclusions::default(), repeats: 0 }
    }

    /// What the worker must enforce. It fails if the access is suspended. A read is checked against
    /// the disk only afterwards, unless a jailed program serves it.
    pub async fn rules(&mut self, has_effect: bool) -> Result<Exclusions, Failure> {
        let is_early = has_effect || self.source.plan.jail.is_some();
        self.sent = self.updated(if is_early { Look::Disk } else { Look::Records }).await?;
        Ok(self.sent.clone())
    }

    /// Whether the call must be sent again with new rules. One with an effect is repeated only if
    /// it did not begin.
    pub async fn must_repeat<T>(
        &mut self,
        reply: &Result<T, Failure>,
        has_effect: bool,
    ) -> Result<bool, Failure> {
        if reply.as_ref().is_err_and(|failure| failure.reason == Reason::ExclusionsChanged) {
            let mut keys = self.with_privacy(|privacy| Vec::from_iter(privacy.keys))?;
            keys.retain(|key| key.source == self.source.id());
            Box::pin(follow::refresh(self.services, &keys, When::Now)).await?;
        } else if has_effect || self.updated(Look::Disk).await? == self.sent {
            return Ok(false);
        }
        self.repeats += 1;
        let unsettled = || unavailable("The source keeps changing. Try again.");
        (self.repeats <= REPEATS).then_some(true).ok_or_else(unsettled)
    }

    /// Resolves once a path is excluded that the last [`Self::rules`] lacked.
    pub async fn until_more_is_excluded(&self) {
        let (mut roster, mut catalog) =
            (self.services.roster.clone(), self.services.catalog.clone());
        let sent = HashSet::<_>::from_iter(paths_of(&self.sent));
        let has_more = |now: Privacy| paths_of(&now.rules()).any(|path| !sent.contains(path));
        while !self.with_privacy(has_more).unwrap_or(false) {
            tokio::select! {
                Ok(()) = roster.changed() => {}
                Ok(()) = catalog.changed() => {}
                else => pending().await,
            }
        }
    }

    async fn updated(&self, look: Look) -> Result<Exclusions, Failure> {
        let services = self.services;
        let (keys, elsewhere) = self.with_privacy(|it| (Vec::from_iter(it.keys), it.elsewhere))?;
        if keys.is_empty() && elsewhere.is_empty() {
            return Ok(Exclusions::default());
        }
        Box::pin(update(services, &keys, look)).await?;
        if look == Look::Disk && !elsewhere.is_empty() {
            Box::pin(update(services, &Vec::from_iter(elsewhere), Look::Moved)).await?;
        }
        self.current()
    }

    fn current(&self) -> Result<Exclusions, Failure> {
        let rules = self.with_privacy(|now| (!now.is_suspended()).then(|| now.rules()))?;
        rules.ok_or_else(|| unavailable(SUSPENDED))
    }

    fn with_privacy<T>(&self, read: impl FnOnce(Privacy) -> T) -> Result<T, Failure> {
        let (catalog, roster) = (self.services.catalog(), self.services.roster.borrow().clone());
        let privacy = Privacy::of((&catalog, &roster), self.agent, self.source);
        privacy.map(read).ok_or_else(|| unavailable("The owner has revoked this agent."))
    }
}

fn paths_of(rules: &Exclusions) -> impl Iterator<Item = &str> {
    rules.paths.iter().map(String::as_str).chain(rules.vault_paths.iter().map(|it| it.as_str()))
}

/// Looks again at those of these exclusions that are new, or whose files have moved.
async fn update(
    services: &'static Services,
    keys: &[ExclusionKey],
    look: Look,
) -> Result<(), Failure> {
    for of_one_source in by_source(keys) {
        let outdated = match outdated(services, of_one_source, look).await {
            // Nothing is moved off a disk that does not answer, and it must not stop other sources.
            Err(_) if look == Look::Moved => continue,
            other => other?,
        };
        follow::refresh(services, &outdated, When::Outdated(look)).await?;
    }
    Ok(())
}

/// Takes sorted keys.
fn by_source(keys: &[ExclusionKey]) -> impl Iterator<Item = &[ExclusionKey]> {
    keys.chunk_by(|one, other| one.source == other.source)
}

fn is_for_every_agent(catalog: &Catalog, key: &ExclusionKey) -> bool {
    catalog.source(&key.source).is_some_and(|it| it.excluded().any(|what| what == key.what))
}

/// Whether `other` holds for every agent for which `key` does.
fn has_all_holders(
    (catalog, roster): (&Catalog, &Roster),
    key: &ExclusionKey,
    other: &ExclusionKey,
) -> bool {
    let mut holders = roster.agents().filter(|agent| agent.excludes(key));
    is_for_every_agent(catalog, other)
        || (!is_for_every_agent(catalog, key) && holders.all(|agent| agent.excludes(other)))
}

fn all_keys(services: &Services) -> Vec<ExclusionKey> {
    let (catalog, roster) = (services.catalog(), services.roster.borrow().clone());
    let of_agents = roster.agents().flat_map(|agent| agent.exclusions());
    let mut keys = Vec::from_iter(catalog.exclusions().chain(of_agents));
    keys.sort();
    keys.dedup();
    keys
}

pub fn keys_of(services: &Services, source: &str) -> Vec<ExclusionKey> {
    all_keys(services).into_iter().filter(|key| key.source == source).collect()
}

/// Keeps up with files that are saved anew or renamed while no call is made. It opens no app.
pub async fn maintain(services: &'static Services) {
    let _ = services.authority.run(op::ForgetUnusedExclusions {}).await;
    let (catalog, all) = (services.catalog(), all_keys(services));
    services.exclusions.searched_at.lock().retain(|key, _| all.binary_search(key).is_ok());
    for keys in by_source(&all) {
        if catalog.source(&keys[0].source).is_some_and(|source| source.root().is_some()) {
            // The next call meets the same failure, and reports it.
            let _ = update(services, keys, Look::Search).await;
        }
    }
}

/// The items of a source: all of them, or with `agent` those that it can see.
pub async fn items(
    services: &'static Services,
    source: &Arc<Source>,
    inside: &str,
    agent: Option<&str>,
) -> Result<Vec<Item>, Refusal> {
    let list = async |bounds| {
        ask_within(services, source, vec![ItemQuery::Inside(inside.into())], bounds).await.remove(0)
    };
    let Some(name) = agent else {
        return Ok(list(CallConstraints::default()).await?);
    };
    let listing = op::ShowListingBounds { agent: name.to_owned(), source: source.clone() };
    let bounds = services.authority.run(listing).await?;
    let mut guard = ExclusionGuard::new(services, agent, source);
    let for_owner = |failure: Failure| match failure.message.as_str() {
        SUSPENDED => unavailable("Its access is suspended, because something excluded is lost."),
        _ => failure,
    };
    loop {
        let bounds = CallConstraints {
            exclusions: guard.rules(false).await.map_err(for_owner)?,
            ..bounds.clone()
        };
        let reply = list(bounds).await;
        if !guard.must_repeat(&reply, false).await.map_err(for_owner)? {
            return Ok(reply?);
        }
    }
}

/// One answer for each query, with nothing hidden.
async fn ask_all(services: &Services, source: &Source, queries: Vec<ItemQuery>) -> Vec<ItemAnswer> {
    ask_within(services, source, queries, CallConstraints::default()).await
}

async fn ask_within(
    services: &Services,
    source: &Source,
    queries: Vec<ItemQuery>,
    bounds: CallConstraints,
) -> Vec<ItemAnswer> {
    let count = queries.len();
    if count == 0 {
        return Vec::new();
    }
    let asking = async {
        let handle = services.sources.get(source.id()).map_err(|it| unavailable(&it.message))?;
        let deadline = if source.root().is_some() { FILE_DEADLINE } else { APP_DEADLINE };
        let request = WorkerRequest::Items(queries, bounds.into());
        match handle.acquire_query_permit().await.ask(source, request, deadline).await? {
            JobReply::Items(answers) if answers.len() == count => Ok(answers),
            _ => Err(Failure::new(Reason::Internal, "The source did not list its items.")),
        }
    };
    asking.await.unwrap_or_else(|failure| vec![Err(failure); count])
}

async fn on_disk_of<T: Send + 'static>(
    services: &Services,
    source: &Source,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let handle = services.sources.get(source.id()).map_err(|it| unavailable(&it.message))?;
    handle.on_disk(work).await.map_err(|cause| unavailable(&cause))
}

fn unavailable(message: &str) -> Failure {
    Failure::new(Reason::Unavailable, message)
}
