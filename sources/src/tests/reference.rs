//! The tables in docs/sources.md, which are written from the declarations.

use std::{env, fs};

use plexus_protocol::{
    capability::Capability,
    source::{OnChange, Registration, Setting, SettingType, SourceKind},
};
use serde_json::Value;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/sources.md");
const REWRITE: &str = "REWRITE_DOCS";
const END: &str = "<!-- end of generated -->\n";

#[test]
fn the_reference_follows_the_declarations() {
    let page = fs::read_to_string(PAGE).unwrap();
    let kinds = crate::kinds();
    let fresh = kinds.iter().fold(page.clone(), |page, kind| with_reference(&page, kind));
    assert_eq!(fresh.matches(END).count(), kinds.len(), "a block is repeated, or has no kind");
    if env::var_os(REWRITE).is_some() {
        return fs::write(PAGE, fresh).unwrap();
    }
    assert!(
        page == fresh,
        "docs/sources.md is out of date. Run: {REWRITE}=1 cargo test --workspace --lib reference"
    );
}

/// A kind that has no block yet gets a section at the end.
fn with_reference(page: &str, kind: &SourceKind) -> String {
    let start = format!("<!-- generated: {} -->\n", kind.name);
    let block = format!("{start}\n{}\n{END}", reference(kind));
    match page.split_once(&start) {
        Some((before, rest)) => [before, &block, rest.split_once(END).unwrap().1].concat(),
        None => format!("{page}\n## {}\n\n{block}", kind.label),
    }
}

fn reference(kind: &SourceKind) -> String {
    let (id, origin) = match kind.registration {
        Registration::BuiltIn => (kind.name, format!("`{}` is built in.", kind.name)),
        Registration::Managed { default_id } => (
            default_id,
            format!("Add it as the kind `{}`. Its default id is `{default_id}`.", kind.name),
        ),
    };
    let skills = joined(kind.skills.iter().map(|skill| format!("`{id}.{}`", skill.name)), ", ");
    let skills = if skills.is_empty() { skills } else { format!(" Skill: {skills}.") };
    let capabilities = kind.capabilities.iter().map(|capability| capability_row(id, capability));
    let settings = kind.settings.iter().map(|setting| setting_row(kind, setting));
    format!(
        "{origin}{skills}\n{}{}",
        table(["Capability", "Verb", "Input", "Output"], capabilities),
        table(["Setting", "Value", "While unset", "A change ends"], settings),
    )
}

fn table(head: [&str; 4], rows: impl Iterator<Item = [String; 4]>) -> String {
    let line = |row: [String; 4]| {
        format!("| {} |\n", row.map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    match rows.map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("\n| {} |\n|---|---|---|---|\n{rows}", head.join(" | ")),
    }
}

fn capability_row(id: &str, capability: &Capability) -> [String; 4] {
    let pace = if capability.long_running { ", long-running" } else { "" };
    let inputs = fields(&capability.input_schema).map(|(name, schema)| input(&name, schema));
    let output = outline(&capability.output_schema);
    [
        format!("`{id}.{}`", capability.name),
        format!("{}{pace}", capability.verb.as_str()),
        joined(inputs, ", "),
        output.map_or_else(|| "Text".into(), |outline| format!("`{outline}`")),
    ]
}

fn input(name: &str, schema: &Value) -> String {
    let described = schema["description"].as_str().unwrap_or_default();
    let clamp = described.rsplit_once("Capped at ");
    let notes = [
        outline(schema),
        schema.get("default").filter(|default| default.is_number()).map(Value::to_string),
        clamp.map(|(_, most)| format!("at most {}", most.trim_end_matches('.'))),
    ];
    match joined(notes.into_iter().flatten(), ", ") {
        notes if notes.is_empty() => format!("`{name}`"),
        notes => format!("`{name}` ({notes})"),
    }
}

/// Each property, with `?` after the name of an optional one.
fn fields(schema: &Value) -> impl Iterator<Item = (String, &Value)> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    schema["properties"].as_object().into_iter().flatten().map(move |(name, property)| {
        let mark = if required.iter().any(|each| each == name) { "" } else { "?" };
        (format!("{name}{mark}"), property)
    })
}

/// `None` where the name says enough: for text, numbers and the like.
fn outline(schema: &Value) -> Option<String> {
    let either = |choices: Vec<String>| (!choices.is_empty()).then(|| choices.join(" | "));
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    if schema.get("properties").is_some() {
        let field = |(name, property): (String, &Value)| match outline(property) {
            Some(inner) => format!("{name}: {inner}"),
            None => name,
        };
        return Some(format!("{{{}}}", joined(fields(schema).map(field), ", ")));
    }
    if let Some(items) = schema.get("items") {
        return Some(format!("[{}]", outline(items).unwrap_or_else(|| "…".into())));
    }
    let words = list("enum").chain(schema.get("const")).filter(|word| !word.is_null());
    let variants = list("oneOf").chain(list("anyOf")).filter_map(outline);
    either(words.map(Value::to_string).chain(variants).collect())
}

fn setting_row(kind: &SourceKind, setting: &Setting) -> [String; 4] {
    let shape = match setting.shape {
        SettingType::Exclusions(_) => "Exclusions".into(),
        SettingType::Folder => "Folder".into(),
        SettingType::Folders => "Folders".into(),
        SettingType::Program => "Program".into(),
        SettingType::Flag => "Switch".into(),
        SettingType::Choice(words) => joined(words.iter().map(|word| format!("`{word}`")), ", "),
        SettingType::Origins => "Domains".into(),
        SettingType::Secret => "Secret".into(),
        SettingType::LoopbackUrl { .. } => "URL".into(),
        SettingType::Variables | SettingType::Environment => "Variables".into(),
        SettingType::ServerUrl => "Server URL".into(),
        SettingType::Headers => "Headers".into(),
        SettingType::Text => "Text".into(),
        SettingType::Passwords => "Passwords".into(),
        SettingType::Strings => "Words".into(),
        SettingType::Fingerprint => "Fingerprint".into(),
    };
    let fallback = kind.fallbacks.iter().find(|fallback| fallback.key == setting.key);
    let default = setting.shape.default_text();
    let unset = [
        setting.variable.map(|name| format!("`{name}`")),
        fallback.map(|fallback| format!("`{}` of `{}`", fallback.from, fallback.source)),
        default.map(|default| format!("`{default}`")),
        (setting.required && default.is_none()).then(|| "Required".into()),
    ];
    let ends = match setting.on_change {
        OnChange::EndsGrants => "Grants",
        OnChange::EndsApprovals => "Approvals",
        OnChange::EndsGrantsWhenOn => "Grants when turned on, approvals when turned off",
        OnChange::EndsNothing => "Nothing",
    };
    [
        format!("`{}`", setting.key),
        format!("{shape}. {}", setting.help),
        joined(unset.into_iter().flatten(), ", or else "),
        ends.into(),
    ]
}

fn joined(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}
