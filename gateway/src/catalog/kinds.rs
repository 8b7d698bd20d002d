//! The kinds of source. This is the only file from which the gateway calls a source's own code.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use plexus_policy::{CapabilityRef, KindInfo, Source, Validation};
use plexus_protocol::{
    capability::{Capability, Validator},
    history::HISTORY_FOLDER,
    import::{ImportContext, ImportInput, ImportPlan},
    install::OwnFolder,
    plan::{HostEnv, Plan, Prerequisite},
    sign_in::LOGINS_FOLDER,
    source::{Settings, SourceKind},
    tools::{Discovery, ListedTool, OfferedTool},
};
use serde_json::{Value, json};

use crate::services::internal_fault;

pub struct Kinds(Vec<(Arc<KindInfo>, KindCode)>);

struct KindCode {
    plan: fn(&Settings, &HostEnv) -> Plan,
    discovery: Option<Discovery>,
    validators: Vec<Validator>,
}

impl Kinds {
    pub fn new(kinds: Vec<SourceKind>) -> Self {
        let split = |kind: SourceKind| {
            let SourceKind { plan, discovery, validators, .. } = kind;
            let info = KindInfo {
                name: kind.name,
                label: kind.label,
                registration: kind.registration,
                capabilities: kind.capabilities,
                tool_transport: discovery.map(|discovery| discovery.transport),
                skills: kind.skills,
                settings: kind.settings,
                fallbacks: kind.fallbacks,
            };
            (Arc::new(info), KindCode { plan, discovery, validators })
        };
        Self(kinds.into_iter().map(split).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<KindInfo>> + Clone {
        self.0.iter().map(|(info, _)| info)
    }

    fn code(&self, source: &Source) -> &KindCode {
        self.code_of(&source.kind)
    }

    fn code_of(&self, kind: &Arc<KindInfo>) -> &KindCode {
        let found = self.0.iter().find(|(info, _)| Arc::ptr_eq(info, kind));
        &found.expect("every source is built from one of these kinds").1
    }

    pub fn plan(&self, kind: &Arc<KindInfo>, settings: &Settings, host: &HostEnv) -> Plan {
        (self.code_of(kind).plan)(settings, host)
    }

    /// Gives a source its plan, and a capability for each tool that matches its pin.
    pub fn complete(&self, mut source: Source, host: &HostEnv) -> Source {
        let secrets = source.supplied.secrets.iter();
        let secrets = secrets.map(|(name, (value, _))| (name.clone(), value.clone())).collect();
        let history_stem = host.state_folder.join(HISTORY_FOLDER).join(source.id());
        let login_stem = host.state_folder.join(LOGINS_FOLDER).join(source.id());
        let own_folder = OwnFolder::of(&host.state_folder, source.id());
        let installs = source.supplied.installs.clone();
        let own =
            HostEnv { secrets, history_stem, login_stem, own_folder, installs, ..host.clone() };
        source.plan = self.plan(&source.kind, &source.settings, &own);
        if let Some(install) = &source.plan.install {
            let (package, id) = (&install.description, source.id());
            let remedy = format!(
                "{package} is not installed. The owner can run `plexus source update {id}`."
            );
            let folder = source.installed().map(|it| own.own_folder.installs().join(&it.folder));
            let candidates = Vec::from_iter(folder);
            source.plan.prerequisites.insert(0, Prerequisite::AnyPath { candidates, remedy });
        }
        // The gateway may have moved to the port since the setting was saved.
        if source.plan.sandbox.ports.contains(&host.gateway_port) {
            let remedy = "The source's port is the gateway's own. Give one of them another.".into();
            source.plan.prerequisites.insert(0, Prerequisite::Unmet { remedy });
        }
        if source.kind.lists_tools() {
            let mut offered = BTreeMap::new();
            for name in source.pins.all().map(|pin| pin.name) {
                let Some(tool) = source.pins.offered(name) else { continue };
                let Some(capability) = self.describe(&source, name, tool) else { continue };
                let has_effect = capability.verb.has_effect();
                offered.insert(name, OfferedTool { tool: tool.clone(), has_effect });
                source.tools.push(capability);
            }
            source.plan.live = Some(json!(offered));
        }
        source
    }

    pub fn describe(&self, source: &Source, name: &str, tool: &ListedTool) -> Option<Capability> {
        Some((self.code(source).discovery?.describe)(name, &tool.definition, &source.settings))
    }

    /// The kind that imports sources, and what it proposes.
    pub fn import(
        &self,
        input: &ImportInput,
        context: &ImportContext,
    ) -> Option<(&'static str, ImportPlan)> {
        self.0
            .iter()
            .find_map(|(info, code)| Some((info.name, (code.discovery?.import)(input, context))))
    }

    /// The tools that the source's settings mention.
    pub fn named_tools(&self, source: &Source) -> Vec<String> {
        self.code(source).discovery.map(|tools| (tools.named)(&source.settings)).unwrap_or_default()
    }

    /// A listed tool has no validator here: its worker applies its schema. A panic refuses the
    /// call, which is then audited like any other refusal.
    pub fn validate(&self, capability: &CapabilityRef, input: &Value) -> Validation {
        let kind = &capability.source.kind;
        let mut validators =
            kind.capabilities.iter().zip(&self.code(&capability.source).validators);
        let result = match validators.find(|(own, _)| own.name == capability.name) {
            Some((_, validate)) => catch_unwind(AssertUnwindSafe(|| Ok(validate(input)?)))
                .unwrap_or_else(|_| Err(internal_fault())),
            None => Ok(()),
        };
        Validation { kind: kind.name, result }
    }
}
