//! What is excluded stays hidden however it is spelled. Input: two texts parted by ¦.

use std::path::Path;

use plexus_kit::{
    exclude::{FileFilter, FileRoot, tags},
    fold::fold_case,
};
use plexus_markdown::{front_matter, links::find_links};
use plexus_protocol::{
    exclusion::{Excludable, ExcludedTag, Exclusions},
    path::RelativePath,
};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use crate::{
    address::address,
    domains::DomainFilter,
    typed_path::{typed_exclusion, typed_path},
};

const VAULT: FileRoot = FileRoot { path: None, is_vault: true };

pub fn check(bytes: &[u8]) {
    let Some([first, second]) = super::texts(bytes) else { return };
    check_tags(first, second);
    check_path(first);
    check_domain(first, second);
    for kind in [Excludable::Vault, Excludable::Domains] {
        if let Ok(stored) = kind.normalize(first, None) {
            assert_eq!(kind.normalize(&stored, None), Ok(stored), "saving it again changes it");
        }
    }
}

/// The tag stands between the two texts.
fn check_tags(before: &str, after: &str) {
    let tag = ExcludedTag { name: "été".into(), folder: None };
    let filter = FileFilter::new(&Exclusions { tags: vec![tag], ..Default::default() }, VAULT);
    let path = RelativePath::parse("a.md").unwrap();
    let hides = |note: &str| {
        let is_hidden = filter.hides_note(&path, Some(note));
        assert_eq!(filter.hides_tagged(&path, tags::of(note).as_deref()), is_hidden, "{note:?}");
        is_hidden
    };
    let note = format!("{before}#été{after}");
    let is_hidden = hides(&note);
    for respelled in super::with_each_line_end(&note) {
        assert_eq!(hides(&respelled), is_hidden, "{respelled:?}");
    }
    assert!(!is_hidden || hides(&format!("{before}#E\u{301}TÉ{after}")));
    // Where a link in the body is no code, a tag is none either.
    let linked = format!("{before} [[b]] {after}");
    let is_text = find_links("a.md", &linked).iter().any(|link| {
        link.offset() == before.len() + 1 && link.offset() > front_matter::body(&linked)
    });
    assert!(!is_text || hides(&format!("{before} #été {after}")), "the tag was taken for code");
}

fn check_path(typed: &str) {
    let quoted = shlex::try_quote(typed).unwrap_or(typed.into());
    if typed.starts_with('/') && quoted != typed {
        assert_eq!(typed_path(&quoted, None), Path::new(typed), "{quoted}");
    }
    let pasted = typed_exclusion(typed, Path::new("/v"), Some(Path::new("/h")));
    let Ok(stored) = Excludable::Vault.normalize(&pasted, Some("/v")) else { return };
    let Ok(path) = RelativePath::parse(&stored) else { return };
    let exclusions = Exclusions { vault_paths: vec![path.clone()], ..Default::default() };
    let filter = FileFilter::new(&exclusions, VAULT);
    let text = path.as_str();
    for spelled in [text.nfd().collect(), text.to_ascii_uppercase(), fold_case(text)] {
        let inside = RelativePath::parse(&format!("{spelled}/a.md"));
        assert!(inside.is_err() || filter.hides_path(&inside.unwrap()), "{spelled:?}");
    }
}

fn check_domain(typed: &str, page: &str) {
    if let (Some(shown), Ok(url)) = (address(page), Url::parse(page))
        && url.as_str() == page
        && url.has_host()
    {
        assert!(Url::parse(&shown).ok().is_none_or(|shown| shown.password().is_none()), "{shown}");
    }
    let Ok(domain) = Excludable::Domains.normalize(typed, None) else { return };
    let domains = [domain];
    DomainFilter(&domains).hides(page);
    for wrapper in ["", "view-source:", "blob:"] {
        let address = format!("{wrapper}https://{}:8/", domains[0].to_uppercase());
        assert!(DomainFilter(&domains).hides(&address), "{address}");
    }
}
