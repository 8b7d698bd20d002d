//! How a source is declared. The gateway's description of it and the worker's dispatch both derive
//! from one [`Kind`], so they cannot disagree.

mod capability;
mod context;
mod input;
mod last_changes;
mod non_blank;
mod numbers;
mod reply;
mod schema;

use std::{collections::BTreeSet, time::Duration};

use plexus_protocol::{
    call::{Call, CallConstraints, CallOutput, Condition, Finding, RunningSource, SourceInit},
    cancel::Cancel,
    capability::{Capability, Skill, Validator},
    codec::Json,
    exclusion::{Excludable, Item, ItemAnswer, ItemQuery},
    failure::Failure,
    history::HistoryRequest,
    launch::{Launcher, LauncherStart},
    limits::APP_DEADLINE,
    plan::{HostEnv, Plan},
    preview::PreviewOutcome,
    read_receipt::FileId,
    source::{Fallback, Registration, Setting, Settings, SourceKind},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::{capability::Recheck, last_changes::LastChanges};
pub use self::{
    capability::{CapabilityDef, CapabilityInfo, fact},
    context::{Context, changed_since_approval},
    input::{Input, InputParser, NoInput, check_length, invalid, refused},
    non_blank::NonBlank,
    numbers::{Limit, Positive},
    schema::of_input as input_schema,
};
use crate::{
    exclude::items,
    failures::{internal, unavailable},
};

/// A kind of source. The implementing type is the state that its handlers share in the worker.
pub trait Kind: Send + Sync + Sized + 'static {
    const NAME: &'static str;
    const LABEL: &'static str;
    const REGISTRATION: Registration = Registration::BuiltIn;
    const SETTINGS: &'static [Setting] = &[];
    const FALLBACKS: &'static [Fallback] = &[];
    const SKILLS: &'static [Skill];
    /// How long a call may take, unless its capability says otherwise.
    const DEADLINE: Duration = APP_DEADLINE;

    /// What the `config` of the plan is read back as.
    type Config: DeserializeOwned;

    fn capabilities() -> Vec<CapabilityDef<Self>>;

    /// Runs in the gateway, and does no I/O.
    fn plan(settings: &Settings, host: &HostEnv) -> Plan;

    /// Runs in the worker, once it is confined.
    fn open(config: Self::Config, init: &SourceInit) -> Result<Self, Failure>;

    /// Runs in the launcher, if the plan asks for one.
    fn open_launcher(_: &LauncherStart) -> Result<Box<dyn Launcher>, Failure> {
        Err(internal(format!("`{}` has no launcher.", Self::NAME)))
    }

    /// For a kind with an [`Excludable::setting`]: what can be excluded, less what the context's
    /// filter hides. `inside` is empty, or the `what` of an expandable item.
    fn items(&self, _inside: &str, _: &Context) -> Result<Vec<Item>, Failure> {
        Ok(Vec::new())
    }

    /// Finds excluded items again after a rename. Each has the `id` by which it was asked for.
    fn items_with_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Item>, Failure> {
        let all = self.items("", context)?.into_iter();
        Ok(all.filter(|item| ids.contains(&&*item.id)).collect())
    }

    /// See [`RunningSource::history`].
    fn history(&self, _: &HistoryRequest, _: &Cancel) -> Result<Json, Failure> {
        Err(internal(format!("`{}` keeps no changes.", Self::NAME)))
    }

    /// See [`RunningSource::diagnose`].
    fn diagnose(&self, _: &Cancel) -> Vec<Finding> {
        Vec::new()
    }

    /// See [`RunningSource::configure`].
    fn configure(&self, _: Value) -> Result<(), Failure> {
        Ok(())
    }

    /// See [`RunningSource::set_agents`].
    fn set_agents(&self, _: BTreeSet<String>) {}

    /// See [`RunningSource::condition`].
    fn condition(&self) -> Condition {
        Condition::default()
    }

    /// See [`RunningSource::close`].
    fn close(&self) {}
}

/// A [`Kind`] with its type erased: one line of the registry.
pub struct RegistryEntry {
    pub name: &'static str,
    /// Without the capabilities, whose schemas take milliseconds to make.
    pub outline: fn() -> SourceKind,
    pub capabilities: fn() -> Vec<(Capability, Validator)>,
    pub open: fn(&SourceInit) -> Result<Box<dyn RunningSource>, Failure>,
    pub open_launcher: fn(&LauncherStart) -> Result<Box<dyn Launcher>, Failure>,
}

impl RegistryEntry {
    pub const fn of<K: Kind>() -> Self {
        Self {
            name: K::NAME,
            outline: outline::<K>,
            capabilities: || {
                K::capabilities().into_iter().map(|def| (def.description, def.validator)).collect()
            },
            open: open::<K>,
            open_launcher: K::open_launcher,
        }
    }
}

fn outline<K: Kind>() -> SourceKind {
    SourceKind {
        name: K::NAME,
        label: K::LABEL,
        registration: K::REGISTRATION,
        capabilities: Vec::new(),
        validators: Vec::new(),
        discovery: None,
        skills: K::SKILLS.to_vec(),
        settings: K::SETTINGS.to_vec(),
        fallbacks: K::FALLBACKS,
        plan: K::plan,
    }
}

/// A setting's value, or the default if it is unset. The gateway has checked it against its type.
pub fn setting<T: DeserializeOwned + Default>(settings: &Settings, key: &str) -> T {
    settings.get(key).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
}

fn open<K: Kind>(init: &SourceInit) -> Result<Box<dyn RunningSource>, Failure> {
    // serde's message is dropped, since it could quote a host path.
    let config = serde_json::from_value(init.config.clone())
        .map_err(|_| unavailable(format!("The source `{}` is not set up.", K::NAME)))?;
    let (state, capabilities) = (K::open(config, init)?, K::capabilities());
    Ok(Box::new(DeclaredSource { state, capabilities, last_changes: LastChanges::default() }))
}

struct DeclaredSource<K> {
    state: K,
    capabilities: Vec<CapabilityDef<K>>,
    last_changes: LastChanges,
}

impl<K: Kind> DeclaredSource<K> {
    fn find(&self, name: &str) -> Result<&CapabilityDef<K>, Failure> {
        self.capabilities
            .iter()
            .find(|def| def.description.name == name)
            .ok_or_else(|| internal(format!("`{}` has no capability `{name}`.", K::NAME)))
    }
}

impl<K: Kind> RunningSource for DeclaredSource<K> {
    fn call(&self, call: &Call, cancel: &Cancel) -> Result<CallOutput, Failure> {
        cancel.check()?;
        let capability = self.find(&call.capability)?;
        let context = Context::new(call, cancel);
        let mut result = (capability.run)(&self.state, &context);
        if result.is_ok() && Excludable::of(K::SETTINGS).is_some() && context.ignored_exclusions() {
            result = Err(internal("This capability does not apply what the owner has set."));
        }
        let output = context.finish(result);
        if matches!(capability.recheck, Recheck::LastChange) {
            self.last_changes.record(call, &output);
        }
        output
    }

    fn recheck(&self, call: &Call, cancel: &Cancel) -> Result<bool, Failure> {
        match &self.find(&call.capability)?.recheck {
            Recheck::Never => Ok(true),
            Recheck::With(holds) => holds(&self.state, &Context::new(call, cancel)),
            Recheck::LastChange => Ok(self.last_changes.is_last(call)),
        }
    }

    fn preview(&self, call: &Call, cancel: &Cancel) -> Result<PreviewOutcome, Failure> {
        cancel.check()?;
        (self.find(&call.capability)?.preview)(&self.state, &Context::new(call, cancel))
    }

    /// The call itself meets any failure again, and reports it.
    fn locate(&self, call: &Call, cancel: &Cancel) -> Option<FileId> {
        let locate = self.find(&call.capability).ok()?.locate.as_ref()?;
        locate(&self.state, &Context::new(call, cancel)).ok()
    }

    fn items(
        &self,
        queries: &[ItemQuery],
        bounds: &CallConstraints,
        cancel: &Cancel,
    ) -> Vec<ItemAnswer> {
        let Some(kind) = Excludable::of(K::SETTINGS) else {
            return vec![Ok(Vec::new()); queries.len()];
        };
        let call = Call { bounds: bounds.clone(), ..Call::new("", "", Json(Vec::new())) };
        items::answer(&self.state, kind, queries, &Context::new(&call, cancel))
    }

    fn history(&self, request: &HistoryRequest, cancel: &Cancel) -> Result<Json, Failure> {
        self.state.history(request, cancel)
    }

    fn set_agents(&self, agents: BTreeSet<String>) {
        self.state.set_agents(agents);
    }

    fn diagnose(&self, cancel: &Cancel) -> Vec<Finding> {
        self.state.diagnose(cancel)
    }

    fn configure(&self, live: Value) -> Result<(), Failure> {
        self.state.configure(live)
    }

    fn condition(&self) -> Condition {
        self.state.condition()
    }

    fn close(&self) {
        self.state.close();
    }
}
