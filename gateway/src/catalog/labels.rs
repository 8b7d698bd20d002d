//! The names by which people tell sources apart. No two are alike.

use std::path::Path;

use plexus_policy::{Catalog, KindInfo, clip};
use plexus_protocol::source::{Registration, SettingType};
use plexus_wire::SourceConfig;

/// Leaves room for an id within a label's limit.
const FOLDER_NAME_CHARS: usize = 120;

/// Of two sources that want one name, the one that is later here gives way.
#[derive(PartialEq, PartialOrd)]
enum LabelOrigin {
    BuiltIn,
    Chosen,
    Default,
}

/// The source's id follows a name that another source has too.
pub fn label_of(kind: &KindInfo, config: &SourceConfig, catalog: &Catalog) -> String {
    let others = catalog.sources().filter(|it| it.id() != config.id);
    let others = Vec::from_iter(others.map(|it| (&*it.kind, &it.config)));
    let wanted = |own: &KindInfo, config| {
        let kinds = others.iter().map(|(kind, _)| *kind).chain([kind]);
        wanted_label(own, config, kinds.filter(|it| it.name == own.name).count() == 1)
    };
    let (label, origin) = wanted(kind, config);
    let is_taken = others
        .iter()
        .map(|(kind, config)| wanted(kind, config))
        .any(|other| other.0.to_lowercase() == label.to_lowercase() && other.1 <= origin);
    if is_taken { format!("{label} ({})", config.id) } else { label }
}

/// The one source of a kind that `plexus serve` sets up moves from folder to folder, so it has the
/// kind's name.
fn wanted_label(kind: &KindInfo, config: &SourceConfig, is_alone: bool) -> (String, LabelOrigin) {
    let Registration::Managed { default_id } = kind.registration else {
        return (kind.label.into(), LabelOrigin::BuiltIn);
    };
    if let Some(label) = &config.label {
        return (label.clone(), LabelOrigin::Chosen);
    }
    let is_usual = config.id == default_id;
    let label = folder_name(kind, config).filter(|_| !(is_usual && is_alone));
    let fallback = || if is_usual { kind.label.into() } else { config.id.clone() };
    (label.unwrap_or_else(fallback), LabelOrigin::Default)
}

fn folder_name(kind: &KindInfo, config: &SourceConfig) -> Option<String> {
    let setting = kind.settings.iter().find(|it| matches!(it.shape, SettingType::Folder))?;
    let name = Path::new(config.settings.get(setting.key)?.as_str()?).file_name()?.to_str()?;
    tidied(&clip(name, FOLDER_NAME_CHARS))
}

/// White space, or a character of no width.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// With white space as a page shows it. `None` if that leaves nothing.
pub fn tidied(label: &str) -> Option<String> {
    Some(Vec::from_iter(label.split_whitespace()).join(" "))
        .filter(|label| !label.chars().all(is_blank))
}
