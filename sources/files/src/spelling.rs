//! Finds the path that is meant by one with look-alike characters, such as `'` for `’`.

use plexus_kit::{
    fold::fold,
    look_alike::{composed, plain},
};
use plexus_protocol::path::RelativePath;

use crate::FileError;

/// `typed`, with each name that does not exist replaced by the one that looks like it, if any does.
///
/// `names_like` gives the names in a folder that [`look_alike`] the given one, and that the agent may
/// know of. A look-alike that fails `may_guess` counts as not existing. The result has yet to be held
/// to the call's limits, since it may lead through a symlink.
pub fn respell<E>(
    typed: &RelativePath,
    may_guess: impl Fn(&RelativePath) -> bool,
    names_like: impl Fn(&RelativePath, &str) -> Result<Vec<String>, E>,
) -> Result<Result<RelativePath, FileError>, E> {
    let (mut folder, mut rest) = (RelativePath::default(), typed.segments());
    while let Some(name) = rest.next() {
        let mut names = names_like(&folder, name)?;
        let whole = |name: &str| rest.clone().fold(folder.join(name), |path, name| path.join(name));
        let same = names.iter().position(|it| it == name);
        match same.or_else(|| names.iter().position(|it| composed(it) == composed(name))) {
            Some(same) => names = vec![names.swap_remove(same)],
            None => names.retain(|name| may_guess(&whole(name))),
        }
        names.sort();
        folder = match &names[..] {
            [] => return Ok(Ok(whole(name))),
            [only] => folder.join(only),
            _ => return Ok(Err(FileError::LookAlikes(names.iter().map(|it| whole(it)).collect()))),
        };
    }
    Ok(Ok(folder))
}

/// What `typed` meant while only some of the names in `spelled` existed.
pub fn earlier_spellings(typed: &RelativePath, spelled: &RelativePath) -> Vec<RelativePath> {
    let pairs = typed.segments().zip(spelled.segments()).enumerate();
    let typed_from = |at| {
        let names = spelled.segments().take(at).chain(typed.segments().skip(at));
        names.fold(RelativePath::default(), |path, name| path.join(name))
    };
    pairs.filter(|(_, (one, other))| one != other).map(|(at, _)| typed_from(at)).collect()
}

/// Whether the two have the same [`look_alike_key`].
pub fn look_alike(one: &str, other: &str) -> bool {
    match (one.is_ascii() && other.is_ascii(), cfg!(target_os = "macos")) {
        (true, false) => one == other,
        (true, true) => one.eq_ignore_ascii_case(other),
        (false, _) => look_alike_key(one) == look_alike_key(other),
    }
}

/// Case counts as it does for the file system: on a Mac, not at all.
pub fn look_alike_key(name: &str) -> String {
    if cfg!(target_os = "macos") { fold(name) } else { plain(&composed(name)).into() }
}
