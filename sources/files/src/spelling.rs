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
/// know of. The result has yet to be held to the call's limits. `is_allowed` only keeps an error from
/// naming a path outside them.
pub fn respell<E>(
    typed: &RelativePath,
    is_allowed: impl Fn(&RelativePath) -> bool,
    names_like: impl Fn(&RelativePath, &str) -> Result<Vec<String>, E>,
) -> Result<Result<RelativePath, FileError>, E> {
    let (mut folder, mut rest) = (RelativePath::default(), typed.segments());
    while let Some(name) = rest.next() {
        let mut names = names_like(&folder, name)?;
        if let Some(same) = names
            .iter()
            .position(|it| it == name)
            .or_else(|| names.iter().position(|it| composed(it) == composed(name)))
        {
            names = vec![names.swap_remove(same)];
        }
        if let [only] = &names[..] {
            folder = folder.join(only);
            continue;
        }
        let rest = Vec::from_iter(rest);
        let whole = |name: &str| rest.iter().fold(folder.join(name), |path, name| path.join(name));
        names.sort();
        let paths = Vec::from_iter(names.iter().map(|name| whole(name)));
        return Ok(match () {
            () if paths.is_empty() => Ok(whole(name)),
            () if paths.iter().all(is_allowed) => Err(FileError::LookAlikes(paths)),
            () => Err(FileError::OutOfBounds),
        });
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

/// Case counts as it does for the file system: on a Mac, not at all.
pub fn look_alike(one: &str, other: &str) -> bool {
    match (one.is_ascii() && other.is_ascii(), cfg!(target_os = "macos")) {
        (true, false) => one == other,
        (true, true) => one.eq_ignore_ascii_case(other),
        (false, false) => plain(&composed(one)) == plain(&composed(other)),
        (false, true) => fold(one) == fold(other),
    }
}
