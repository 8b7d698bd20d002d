//! The kinds of source as data, so that a client can build forms without naming one.

use plexus_policy::KindInfo;
use plexus_protocol::{
    exclusion::Excludable,
    source::{OnChange, Registration, Setting, SettingType},
};
use serde_json::{Value, json};

use crate::http::prelude::*;

pub async fn list(services: AppState) -> JsonResult<Value> {
    let kinds = services.registry.kinds.iter();
    Ok(Json(json!({ "kinds": kinds.map(|kind| kind_view(kind)).collect::<Vec<_>>() })))
}

fn kind_view(kind: &KindInfo) -> Value {
    let (managed, default_id) = match kind.registration {
        Registration::Managed { default_id } => (true, default_id),
        Registration::BuiltIn => (false, kind.name),
    };
    let settings = kind.settings.iter().map(|setting| setting_view(kind, setting));
    let capabilities = (kind.capabilities.iter()).map(
        |offered| json!({ "name": offered.name, "label": offered.label, "verb": offered.verb }),
    );
    json!({
        "kind": kind.name,
        "label": kind.label,
        "managed": managed,
        "listsTools": kind.lists_tools(),
        "excludes": Excludable::of(&kind.settings),
        "defaultId": default_id,
        "settings": settings.collect::<Vec<_>>(),
        "capabilities": capabilities.collect::<Vec<_>>(),
    })
}

fn setting_view(kind: &KindInfo, setting: &Setting) -> Value {
    let (shape, choices) = match setting.shape {
        SettingType::Folder => ("folder", None),
        SettingType::Folders => ("folders", None),
        SettingType::Program => ("program", None),
        SettingType::Environment => ("environment", None),
        SettingType::Flag => ("flag", None),
        SettingType::Choice(words) => ("choice", Some(words)),
        SettingType::Origins => ("origins", None),
        SettingType::Secret => ("secret", None),
        SettingType::LoopbackUrl { .. } => ("loopbackUrl", None),
        SettingType::ServerUrl => ("serverUrl", None),
        SettingType::Headers => ("headers", None),
        SettingType::Text => ("text", None),
        SettingType::Variables => ("variables", None),
        SettingType::Passwords => ("passwords", None),
        SettingType::Strings => ("words", None),
        SettingType::Fingerprint => ("fingerprint", None),
        SettingType::Exclusions(_) => ("exclusions", None),
    };
    let change_ends = match setting.on_change {
        OnChange::EndsGrants => "grants",
        OnChange::EndsApprovals | OnChange::EndsGrantsWhenOn => "approvals",
        OnChange::EndsNothing => "nothing",
    };
    let fallback = kind.fallbacks.iter().find(|fallback| fallback.key == setting.key);
    let default = setting.shape.default_text();
    json!({
        "key": setting.key,
        "help": setting.help,
        "shape": shape,
        "choices": choices,
        "default": default,
        "required": setting.required && default.is_none(),
        "changeEnds": change_ends,
        "onEnds": (setting.on_change == OnChange::EndsGrantsWhenOn).then_some("grants"),
        "variable": setting.variable,
        "follows": fallback.map(|fallback| json!({ "source": fallback.source, "key": fallback.from })),
    })
}
