//! The tables in docs/sources.md, which are written from the declarations.

use std::{env, fs};

use plexus_protocol::{
    capability::Verb,
    source::{OnChange, Registration, Setting, SettingType, SourceKind},
};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/sources.md");
const REWRITE: &str = "REWRITE_DOCS";
const END: &str = "<!-- end of generated -->\n";

#[test]
fn the_reference_follows_the_declarations() {
    let page = fs::read_to_string(PAGE).unwrap();
    let kinds = crate::kinds();
    let capabilities = table(
        ["Source", "Read", "Write or execute"],
        kinds.iter().filter(|kind| !kind.capabilities.is_empty()).map(capability_row),
    );
    let settings = table(
        ["Source", "A change ends grants", "Ends approvals", "Ends nothing"],
        kinds.iter().filter(|kind| own_settings(kind).next().is_some()).map(setting_row),
    );
    let fresh =
        with_block(&with_block(&page, "capabilities", &capabilities), "settings", &settings);
    if env::var_os(REWRITE).is_some() {
        return fs::write(PAGE, fresh).unwrap();
    }
    assert!(
        page == fresh,
        "docs/sources.md is out of date. Run: {REWRITE}=1 cargo test --workspace --lib reference"
    );
}

fn with_block(page: &str, name: &str, block: &str) -> String {
    let start = format!("<!-- generated: {name} -->\n");
    let (before, rest) = page.split_once(&start).unwrap();
    format!("{before}{start}\n{block}\n{END}{}", rest.split_once(END).unwrap().1)
}

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", head.join(" | "), "---|".repeat(N))
}

fn capability_row(kind: &SourceKind) -> [String; 3] {
    let names = |is_read: bool| {
        let chosen = kind.capabilities.iter().filter(|each| (each.verb == Verb::Read) == is_read);
        joined(chosen.map(|capability| format!("`{}`", capability.name)))
    };
    [source(kind), names(true), names(false)]
}

fn setting_row(kind: &SourceKind) -> [String; 4] {
    let keys = |ends: &[OnChange]| {
        let chosen = own_settings(kind).filter(|setting| ends.contains(&setting.on_change));
        joined(chosen.map(|setting| match setting.variable {
            Some(variable) => format!("`{}` (`{variable}`)", setting.key),
            None => format!("`{}`", setting.key),
        }))
    };
    [
        source(kind),
        keys(&[OnChange::EndsGrants, OnChange::EndsGrantsWhenOn]),
        keys(&[OnChange::EndsApprovals]),
        keys(&[OnChange::EndsNothing]),
    ]
}

/// The page explains exclusions once, for all sources.
fn own_settings(kind: &SourceKind) -> impl Iterator<Item = &Setting> {
    kind.settings.iter().filter(|setting| !matches!(setting.shape, SettingType::Exclusions(_)))
}

fn source(kind: &SourceKind) -> String {
    match kind.registration {
        Registration::Managed { default_id } if default_id != kind.name => {
            format!("`{default_id}` (kind `{}`)", kind.name)
        }
        _ => format!("`{}`", kind.name),
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
