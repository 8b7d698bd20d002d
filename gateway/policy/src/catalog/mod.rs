//! The configured sources and their capabilities, as plain data. A catalog is immutable: an edit
//! builds a new one outside the policy, which then adopts it.

pub mod pins;

use core::ops::Deref;

use plexus_protocol::{
    capability::{Capability, SeveralPaths, Skill},
    exclusion::{EXCLUDE, Excludable},
    install::Installed,
    plan::{Plan, Secret},
    server_url::ServerUrl,
    source::{Fallback, OnChange, Registration, Setting, SettingType, Settings},
    tools::ListedTool,
};
use plexus_wire::{Provenance, SourceConfig};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::pins::Pins;
use crate::{digest::Digest, prelude::*, text::is_plain_name};

/// Shown in place of a variable's value. Sent back, it stands for the saved value.
pub const WITHHELD: &str = "[withheld]";

const ID_CHARS: usize = 64;
const LABEL_CHARS: usize = 200;

#[derive(Clone, Default)]
pub struct Catalog(BTreeMap<String, Arc<Source>>);

/// A [`SourceKind`](plexus_protocol::source::SourceKind) without its functions, so that the policy
/// cannot run a source's code.
pub struct KindInfo {
    pub name: &'static str,
    pub label: &'static str,
    pub registration: Registration,
    pub capabilities: Vec<Capability>,
    /// Set if each source of the kind lists its own tools.
    pub tool_transport: Option<&'static str>,
    pub skills: Vec<Skill>,
    pub settings: Vec<Setting>,
    pub fallbacks: &'static [Fallback],
}

pub struct Source {
    pub kind: Arc<KindInfo>,
    pub config: SourceConfig,
    /// The saved settings over those from the environment, with folders resolved.
    pub own_settings: Settings,
    pub supplied: Supplied,
    /// The values in force: its own, and its fallbacks.
    pub settings: Settings,
    pub settings_digest: SettingsDigest,
    pub plan: Plan,
    pub pins: Pins,
    /// The tools that match their pins.
    pub tools: Vec<Capability>,
}

/// What a source gets from outside its own settings.
#[derive(Clone, Default, PartialEq)]
pub struct Supplied {
    /// By the key of each unset setting that falls back on another source's.
    pub fallbacks: Settings,
    /// By name, each with the salted digest that stands for it in the [`SettingsDigest`].
    pub secrets: BTreeMap<String, (Secret, Digest)>,
    /// By the key of the plan that each was installed for.
    pub installs: BTreeMap<String, Installed>,
    /// A name that no other source has.
    pub label: Option<String>,
}

/// Digests of the settings that the owner's consent rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingsDigest {
    /// Grants hold while this is unchanged.
    pub target: Digest,
    /// Approvals hold while this is unchanged too.
    pub behaviour: Digest,
}

/// One capability of one source.
#[derive(Clone)]
pub struct CapabilityRef {
    pub source: Arc<Source>,
    index: usize,
}

pub fn check_source_names(SourceConfig { id, label, .. }: &SourceConfig) -> Result<(), String> {
    if !is_plain_name(id, ID_CHARS) || id.contains('.') || id.starts_with('-') {
        return Err(format!(
            "`id` must be 1 to {ID_CHARS} letters, digits, `_` or `-`, and not start with `-`."
        ));
    }
    if label.as_ref().is_some_and(|label| label.chars().count() > LABEL_CHARS) {
        return Err(format!("`label` is longer than the limit of {LABEL_CHARS} characters."));
    }
    Ok(())
}

pub fn excluded_by(settings: &Settings) -> impl Iterator<Item = &str> {
    let all = settings.get(EXCLUDE).and_then(Value::as_array);
    all.into_iter().flatten().filter_map(Value::as_str)
}

/// A source's id has no dot, so the id of a capability or a skill names its source.
pub fn source_of(entry_id: &str) -> &str {
    entry_id.split_once('.').map_or(entry_id, |(source, _)| source)
}

impl Catalog {
    pub fn source(&self, id: &str) -> Option<&Arc<Source>> {
        self.0.get(id)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.0.values()
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources().filter(|source| source.config.enabled)
    }

    pub fn changed_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = &'a Arc<Source>> {
        self.sources().filter(|new| !old.source(new.id()).is_some_and(|old| Arc::ptr_eq(old, new)))
    }

    /// A disabled source offers nothing.
    pub fn capability(&self, id: &str) -> Option<CapabilityRef> {
        let (source, name) = self.enabled_entry(id)?;
        let index =
            source.capability_list().iter().position(|capability| capability.name == name)?;
        Some(CapabilityRef { source: source.clone(), index })
    }

    pub fn several_paths(&self, id: &str) -> Option<SeveralPaths> {
        self.capability(id)?.several_paths
    }

    /// Also for a capability whose source is disabled.
    pub fn password_input(&self, id: &str) -> Option<&'static str> {
        let (source, name) = id.split_once('.')?;
        let mut capabilities = self.source(source)?.kind.capabilities.iter();
        capabilities.find(|capability| capability.name == name)?.password_input
    }

    pub fn has_skill(&self, id: &str) -> bool {
        self.enabled_entry(id)
            .is_some_and(|(source, name)| source.kind.skills.iter().any(|skill| skill.name == name))
    }

    fn enabled_entry<'a>(&self, id: &'a str) -> Option<(&Arc<Source>, &'a str)> {
        let (source, name) = id.split_once('.')?;
        Some((self.source(source).filter(|source| source.config.enabled)?, name))
    }

    pub fn with(mut self, source: Source) -> Self {
        self.0.insert(source.id().to_owned(), Arc::new(source));
        self
    }

    pub fn without(mut self, id: &str) -> Self {
        self.0.remove(id);
        self
    }
}

impl SettingsDigest {
    fn of(kind: &KindInfo, settings: &Settings, supplied: &Supplied) -> Self {
        let entry = |setting: &Setting| {
            let value = settings.get(setting.key)?;
            let value = match (setting.shape, value.as_str()) {
                (SettingType::Secret, Some(name)) => {
                    json!([name, supplied.secrets.get(name).map(|(_, digest)| digest)])
                }
                (SettingType::Environment | SettingType::Headers | SettingType::Passwords, _) => {
                    let names = setting.shape.secret_names(value).into_iter();
                    let digests = names
                        .map(|name| (name, supplied.secrets.get(name).map(|(_, digest)| digest)));
                    json!([value, digests.collect::<BTreeMap<_, _>>()])
                }
                _ => value.clone(),
            };
            Some((setting.key.to_owned(), value))
        };
        let digest = |effects: &[OnChange]| {
            let relevant = kind.settings.iter().filter(|s| effects.contains(&s.on_change));
            Digest::of_json(&json!([kind.name, relevant.filter_map(entry).collect::<Settings>()]))
        };
        Self {
            target: digest(&[OnChange::EndsGrants]),
            behaviour: digest(&[OnChange::EndsApprovals, OnChange::EndsGrantsWhenOn]),
        }
    }
}

impl KindInfo {
    /// The folders that these settings name.
    pub fn folders<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a str> {
        let values = self.settings.iter().filter_map(|setting| match setting.shape {
            SettingType::Folder => settings.get(setting.key).map(core::slice::from_ref),
            SettingType::Folders => settings.get(setting.key)?.as_array().map(Vec::as_slice),
            _ => None,
        });
        values.flatten().filter_map(Value::as_str)
    }

    pub fn lists_tools(&self) -> bool {
        self.tool_transport.is_some()
    }

    /// The key of its [`SettingType::Fingerprint`] setting.
    pub fn fingerprint_key(&self) -> Option<&'static str> {
        self.settings.iter().find(|s| matches!(s.shape, SettingType::Fingerprint)).map(|s| s.key)
    }
}

impl Source {
    /// A source that has no plan and no tools yet.
    pub fn new(
        kind: Arc<KindInfo>,
        config: SourceConfig,
        own_settings: Settings,
        supplied: Supplied,
    ) -> Self {
        let settings = own_settings.clone().into_iter().chain(supplied.fallbacks.clone()).collect();
        let settings_digest = SettingsDigest::of(&kind, &settings, &supplied);
        let (plan, pins, tools) = Default::default();
        Self { kind, config, own_settings, supplied, settings, settings_digest, plan, pins, tools }
    }

    fn capability_list(&self) -> &[Capability] {
        if self.kind.lists_tools() { &self.tools } else { &self.kind.capabilities }
    }

    /// Settings of this source without what may be a credential: the values of variables and
    /// headers, and most of a URL.
    pub fn redacted(&self, settings: &Settings) -> Settings {
        let mut settings = settings.clone();
        let of_variables = |s: &&Setting| {
            matches!(
                s.shape,
                SettingType::Variables | SettingType::Environment | SettingType::Headers
            )
        };
        for setting in self.kind.settings.iter().filter(of_variables) {
            let variables = settings.get_mut(setting.key).and_then(Value::as_object_mut);
            let texts = variables.into_iter().flatten().filter(|(_, value)| value.is_string());
            texts.for_each(|(_, value)| *value = WITHHELD.into());
        }
        for setting in
            self.kind.settings.iter().filter(|s| matches!(s.shape, SettingType::ServerUrl))
        {
            if let Some(Value::String(text)) = settings.get_mut(setting.key) {
                *text =
                    ServerUrl::parse(text).map_or(WITHHELD.into(), |url| url.redacted(WITHHELD));
            }
        }
        settings
    }

    /// The key of its [`SettingType::Fingerprint`], if that has no value yet.
    pub fn unset_fingerprint(&self) -> Option<&'static str> {
        self.kind.fingerprint_key().filter(|key| !self.settings.contains_key(*key))
    }

    /// Ignores a certificate fingerprint that the gateway saved on first contact.
    pub fn has_config(&self, other: &SourceConfig) -> bool {
        let mut own = self.config.clone();
        let key = self.kind.fingerprint_key();
        own.settings.retain(|name, _| key != Some(name) || other.settings.contains_key(name));
        own == *other
    }

    /// What was installed for its plan.
    pub fn installed(&self) -> Option<&Installed> {
        self.supplied.installs.get(&self.plan.install.as_ref()?.key)
    }

    pub fn id(&self) -> &str {
        &self.config.id
    }

    pub fn label(&self) -> &str {
        self.supplied.label.as_deref().unwrap_or(self.kind.label)
    }

    /// The description of one of its capabilities or skills. The owner may add several sources of
    /// a kind, so theirs say which one they belong to.
    pub fn named_in(&self, description: &str) -> String {
        let id = self.id();
        match (self.provenance(), self.config.label.as_deref()) {
            (Provenance::FirstParty, _) => description.into(),
            (_, Some(label)) if label != id => format!("[{id}: {label}] {description}"),
            _ => format!("[{id}] {description}"),
        }
    }

    pub fn provenance(&self) -> Provenance {
        match self.kind.registration {
            Registration::BuiltIn => Provenance::FirstParty,
            Registration::Managed { .. } => Provenance::Managed,
        }
    }

    /// See [`OnChange::EndsGrantsWhenOn`].
    pub fn has_grant_ending_flag(&self) -> bool {
        let switches =
            self.kind.settings.iter().filter(|s| s.on_change == OnChange::EndsGrantsWhenOn);
        switches.filter_map(|switch| self.settings.get(switch.key)).any(|value| *value == true)
    }

    pub fn excludable(&self) -> Option<Excludable> {
        Excludable::of(&self.kind.settings)
    }

    /// What the source excludes for every agent.
    pub fn excluded(&self) -> impl Iterator<Item = &str> {
        excluded_by(&self.settings)
    }

    /// Every folder that its settings name.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.kind.folders(&self.settings)
    }

    /// The folder that its exclusions are relative to.
    pub fn root(&self) -> Option<&str> {
        self.excludable().filter(|kind| kind.is_files()).and_then(|_| self.folders().next())
    }

    /// Whether it reaches a vault whose place on disk is unknown, and which may thus be any.
    pub fn is_remote_vault(&self) -> bool {
        self.excludable() == Some(Excludable::Vault) && self.root().is_none()
    }

    pub fn is_built_in(&self) -> bool {
        self.kind.registration == Registration::BuiltIn
    }

    pub fn capabilities(self: &Arc<Self>) -> impl Iterator<Item = CapabilityRef> {
        (0..self.capability_list().len()).map(|index| CapabilityRef { source: self.clone(), index })
    }

    pub fn skills(&self) -> impl Iterator<Item = (String, &Skill)> {
        self.kind.skills.iter().map(|skill| (format!("{}.{}", self.id(), skill.name), skill))
    }
}

impl Deref for CapabilityRef {
    type Target = Capability;

    fn deref(&self) -> &Capability {
        &self.source.capability_list()[self.index]
    }
}

impl CapabilityRef {
    /// The pin, if this is a tool that its source listed.
    pub fn pinned(&self) -> Option<&ListedTool> {
        self.source.pins.offered(&self.name)
    }

    pub fn transport(&self) -> &'static str {
        self.source.kind.tool_transport.unwrap_or("ipc")
    }

    pub fn id(&self) -> String {
        format!("{}.{}", self.source.id(), self.name)
    }
}
