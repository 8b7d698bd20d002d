//! A kind of source, described as data. This is all that the gateway knows of one.

use serde_json::{Map, Value};

use crate::{
    capability::{Capability, Skill, Validator},
    exclusion::Excludable,
    plan::{HostEnv, Plan},
    tools::Discovery,
};

#[derive(Clone)]
pub struct SourceKind {
    /// A built-in source's id, or a managed source's `kind`.
    pub name: &'static str,
    pub label: &'static str,
    pub registration: Registration,
    pub capabilities: Vec<Capability>,
    /// One for each of `capabilities`, in the same order.
    pub validators: Vec<Validator>,
    /// Set if each source of the kind lists its own capabilities.
    pub discovery: Option<Discovery>,
    pub skills: Vec<Skill>,
    pub settings: Vec<Setting>,
    pub fallbacks: &'static [Fallback],
    /// Says what a source with these settings needs. It does no I/O.
    pub plan: fn(&Settings, &HostEnv) -> Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registration {
    /// Always present, once.
    BuiltIn,
    /// Added by the owner, as often as they like.
    Managed { default_id: &'static str },
}

/// Checked values by key: a managed source's `route`, or a built-in source's settings.
pub type Settings = Map<String, Value>;

/// The setting that a managed source shows beside its `route`, and not in it.
pub const SECRET_REF: &str = "secretRef";

#[derive(Clone, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub help: &'static str,
    pub shape: SettingType,
    pub required: bool,
    pub on_change: OnChange,
    /// The environment variable that applies while the owner has saved no value.
    pub variable: Option<&'static str>,
}

impl Setting {
    /// An optional setting that no variable stands in for.
    pub const fn new(
        key: &'static str,
        help: &'static str,
        shape: SettingType,
        on_change: OnChange,
    ) -> Self {
        Self { key, help, shape, required: false, on_change, variable: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum SettingType {
    /// An absolute path, resolved when saved and kept apart from the state folder.
    Folder,
    /// A list of such folders.
    Folders,
    /// An absolute path, or a name to look for on the gateway's `PATH`.
    Program,
    Flag,
    /// One of these words. The first is the default.
    Choice(&'static [&'static str]),
    /// A list of [`OriginPattern`](crate::origin::OriginPattern), or one text with commas or lines between them.
    Origins,
    /// The name of a stored secret, whose value a plan gets from [`HostEnv::secret`]. A new value
    /// under the same name counts as a change of the setting.
    Secret,
    /// A [`LoopbackUrl`](crate::loopback::LoopbackUrl), on any port but the gateway's own.
    LoopbackUrl {
        default: &'static str,
    },
    /// A [`ServerUrl`](crate::server_url::ServerUrl), on any port but the gateway's own. What could
    /// be a key in it is never shown again.
    ServerUrl,
    /// As `Environment`, with the names of HTTP headers.
    Headers,
    /// One line, which is no secret.
    Text,
    /// An object of environment variables. Their values are never shown again.
    Variables,
    /// As `Variables`, but a value may be `{"secretRef": name}`, which counts as a `Secret` does.
    Environment,
    /// An object from the names of stored secrets to the one [origin](crate::passwords::origin_of)
    /// that each is for. They count as a `Secret` does, and each is deleted with its entry.
    Passwords,
    /// A list of texts, such as a program's arguments.
    Strings,
    /// The SHA-256 digest of a server's certificate, in hex. While it is unset, the gateway saves
    /// the first that the worker sees. A change of the source's URL unsets it.
    Fingerprint,
    /// A list of what no agent may know of. A kind that has it enforces each call's
    /// [`Exclusions`](crate::exclusion::Exclusions), and answers queries about its items.
    Exclusions(Excludable),
}

impl SettingType {
    /// Whether it can hand the source a credential for a program or a server.
    pub fn takes_keys(self) -> bool {
        matches!(self, Self::Secret | Self::Environment | Self::Headers)
    }

    /// The secrets that a value of this shape names.
    pub fn secret_names(self, value: &Value) -> Vec<&str> {
        match (self, value) {
            (Self::Secret, Value::String(name)) => vec![name],
            (Self::Environment | Self::Headers, Value::Object(variables)) => {
                variables.values().filter_map(|value| value[SECRET_REF].as_str()).collect()
            }
            (Self::Passwords, Value::Object(sites)) => sites.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// The value in force while the owner has given none.
    pub fn default_text(self) -> Option<&'static str> {
        match self {
            Self::Choice(&[default, ..]) | Self::LoopbackUrl { default } => Some(default),
            _ => None,
        }
    }
}

/// While the optional setting `key` is unset, it follows the setting `from` of a built-in source.
#[derive(Clone, Copy, Debug)]
pub struct Fallback {
    pub key: &'static str,
    pub source: &'static str,
    pub from: &'static str,
}

/// What a new value costs the agents that use the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnChange {
    /// The setting is the source's target: grants, tokens and requests end.
    EndsGrants,
    /// The setting alters what a call does: pending requests and unspent approvals end.
    EndsApprovals,
    /// A switch that makes calls do more. Turning it on ends grants, and turning it off approvals.
    EndsGrantsWhenOn,
    /// The source checks each call against the current value.
    EndsNothing,
}
