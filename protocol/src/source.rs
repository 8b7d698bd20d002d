//! A kind of source, described as data. This is all that the gateway knows of one.

use serde_json::{Map, Value};

use crate::{
    capability::{Capability, Skill},
    plan::{Host, Plan},
};

#[derive(Clone)]
pub struct SourceKind {
    /// A built-in source's id, or a managed source's `kind`.
    pub name: &'static str,
    pub label: &'static str,
    pub registration: Registration,
    pub capabilities: Vec<Capability>,
    pub skills: Vec<Skill>,
    pub settings: Vec<Setting>,
    /// Says what a source with these settings needs. It does no I/O.
    pub plan: fn(&Settings, &Host) -> Plan,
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

#[derive(Clone, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub help: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub on_change: OnChange,
    /// The environment variable that applies while the owner has saved no value.
    pub variable: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// An absolute path, resolved when saved and kept apart from the state folder.
    Folder,
    Flag,
    /// One of these words. The first is the default.
    Choice(&'static [&'static str]),
    /// A list of [`Entry`](crate::origin::Entry), or one text with commas or lines between them.
    Origins,
}

/// What a new value costs the agents that use the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnChange {
    /// The setting is the source's target: grants, tokens and requests end.
    EndsGrants,
    /// The setting alters what a call does: pending requests and unspent approvals end.
    EndsApprovals,
    /// The source judges each call by the value of the moment.
    EndsNothing,
}
