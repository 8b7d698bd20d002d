//! Picks a few files of a folder. If most of them go, the folder may have been renamed by copying,
//! as Git and sync tools do. They may leave the old folder behind, so its presence proves nothing.

use plexus_protocol::limits::FOLDER_SAMPLES;

/// How many folders are listed in the search for files.
const FOLDERS: usize = 20;

pub struct Samples<T> {
    /// Spread evenly over those that were found.
    pub files: Vec<T>,
    /// The folders that were listed, `top` first.
    pub folders: Vec<T>,
}

/// `list` gives a folder's entries in a fixed order, each after whether it is a folder.
pub fn choose<T, E>(
    top: T,
    mut list: impl FnMut(&T) -> Result<Vec<(bool, T)>, E>,
) -> Result<Samples<T>, E> {
    let (mut folders, mut files, mut next) = (vec![top], Vec::new(), 0);
    while let Some(folder) = folders.get(next) {
        let entries = if next == 0 { list(folder)? } else { list(folder).unwrap_or_default() };
        for (is_folder, entry) in entries {
            if !is_folder {
                files.push(entry);
            } else if folders.len() < FOLDERS {
                folders.push(entry);
            }
        }
        next += 1;
    }
    let (total, count) = (files.len(), files.len().min(FOLDER_SAMPLES));
    let middles = Vec::from_iter((0..count).map(|part| (2 * part + 1) * total / (2 * count)));
    let files = files.into_iter().enumerate().filter(|(at, _)| middles.contains(at));
    Ok(Samples { files: files.map(|(_, file)| file).collect(), folders })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_samples_stand_for_equal_parts_of_the_folder() {
        let of = |count: usize| {
            let list = |_: &usize| Ok::<_, ()>((0..count).map(|file| (false, file)).collect());
            choose(0, list).unwrap().files
        };
        assert_eq!(of(90), [5, 15, 25, 35, 45, 55, 65, 75, 85]);
        assert_eq!(of(2), [0, 1]);
        assert_eq!(of(0), [0; 0]);
    }
}
