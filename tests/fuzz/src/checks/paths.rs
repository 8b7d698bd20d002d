//! A path never leads up, and lies within a prefix just when the standard library says so.

use std::path::{Component, Path, PathBuf};

use plexus_protocol::path::RelativePath;
use unicode_normalization::UnicodeNormalization;

pub fn check(bytes: &[u8]) {
    let Some([path, prefix]) = super::texts(bytes) else { return };
    let (Ok(path), Ok(prefix)) = (RelativePath::parse(path), RelativePath::parse(prefix)) else {
        return;
    };
    assert!(Path::new(path.as_str()).components().all(|part| matches!(part, Component::Normal(_))));
    assert_eq!(RelativePath::parse(path.as_str()).as_ref(), Ok(&path));
    let apart = |path: &RelativePath| PathBuf::from(path.as_str().nfd().collect::<String>());
    assert_eq!(path.is_within(&prefix), apart(&path).starts_with(apart(&prefix)));
}
