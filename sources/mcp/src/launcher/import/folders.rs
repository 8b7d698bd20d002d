//! Proposes folders from the paths that an entry names, and makes those paths work in the jail.

use std::path::{Path, PathBuf};

use plexus_protocol::import::{ImportContext, ProposedFolder};

use super::{entry::Server, keys::is_key, wrappers::program_name};
use crate::settings::{READ, WRITE};

const SCRIPT_ENDINGS: [&str; 10] =
    ["js", "mjs", "cjs", "ts", "mts", "py", "jar", "rb", "php", "sh"];
const PROJECT_FILES: [&str; 6] =
    ["package.json", "pyproject.toml", "requirements.txt", "deno.json", "Gemfile", ".venv"];
/// Every jail has its own view of these.
const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/System", "/private/etc"];
/// A script that lies loose in one of these has no installation of its own.
const PERSONAL: [&str; 3] = ["Desktop", "Documents", "Downloads"];
/// These name programs and libraries, and not the data that a server works on.
const TOOLCHAIN_ENDINGS: [&str; 6] =
    ["PYTHONPATH", "NODE_PATH", "CLASSPATH", "LIBRARY_PATH", "JAVA_HOME", "VIRTUAL_ENV"];

struct Finder<'a> {
    context: &'a ImportContext<'a>,
    home: Option<PathBuf>,
    /// The setting for the folders that it works on.
    access: &'static str,
    folders: Vec<ProposedFolder>,
    notes: Vec<String>,
}

/// The server's own arguments start at `first_argument` of its words.
pub fn propose(
    server: &mut Server,
    first_argument: usize,
    home: Option<&Path>,
    context: &ImportContext,
) -> Vec<ProposedFolder> {
    let is_read_only =
        server.words.iter().any(|word| matches!(&word[..], "--read-only" | "--readonly"));
    let access = if is_read_only { READ } else { WRITE };
    let home = home.and_then(|home| home.canonicalize().ok());
    let mut finder = Finder { context, home, access, folders: Vec::new(), notes: Vec::new() };
    let cwd = server.cwd.clone();
    if let Some(program) = server.words.first_mut().filter(|word| word.contains('/')) {
        // Not resolved, since a virtual environment's Python is a symlink out of it.
        let path: PathBuf = cwd.clone().unwrap_or_default().join(&program).components().collect();
        if is_script(&path) || path.ancestors().any(|up| up.ends_with(".venv")) {
            finder.installation(&path);
        }
        *program = path.display().to_string();
    }
    if let Some(cwd) =
        cwd.as_deref().filter(|_| server.words.get(1).is_some_and(|word| word == "-m"))
    {
        server.env.entry("PYTHONPATH".into()).or_insert(cwd.display().to_string());
    }
    let (mut expects_script, is_node) = (true, program_name(&server.words) == "node");
    for word in server.words.iter_mut().skip(first_argument) {
        let start =
            if word.starts_with('-') { word.find('=').map_or(word.len(), |at| at + 1) } else { 0 };
        let Some(path) = path_in(&word[start..], cwd.as_deref()) else { continue };
        let manifest = path.join("package.json");
        if expects_script && is_script(&path) && path.is_file() {
            finder.installation(&path);
            expects_script = false;
        } else if expects_script && is_node && manifest.is_file() {
            finder.installation(&manifest);
            expects_script = false;
        } else {
            finder.data(&path, "its arguments", false);
        }
        word.replace_range(start.., &path.to_string_lossy());
    }
    for (name, value) in
        server.env.iter_mut().filter(|(name, value)| *name != "PATH" && !is_key(name, value))
    {
        let place = format!("its variable {name}");
        if TOOLCHAIN_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            let folders =
                std::env::split_paths(&value).filter(|path| path.is_absolute() && path.is_dir());
            folders.for_each(|folder| {
                finder.add(&folder, READ, format!("is named in {place}"), false)
            });
        } else if let Some(path) = path_in(value, cwd.as_deref()) {
            // A variable as often names a toolchain or a login as it does data.
            finder.data(&path, &place, true);
            *value = path.display().to_string();
        }
    }
    server.notes.append(&mut finder.notes);
    finder.folders
}

/// The real path that a word names, since a symlink on the way would be missing in the jail.
fn path_in(word: &str, cwd: Option<&Path>) -> Option<PathBuf> {
    let path = cwd.unwrap_or(Path::new("")).join(word);
    // A bare word such as `test` may match a folder by chance.
    let looks_like_path = word.contains(['/', '.']);
    if !looks_like_path || !path.is_absolute() || SYSTEM.iter().any(|it| path.starts_with(it)) {
        return None;
    }
    // The server may be about to create it.
    let in_real_folder = || {
        let is_explicit = ["/", "./", "../"].iter().any(|start| word.starts_with(start));
        let folder = path.parent().filter(|folder| is_explicit && folder.parent().is_some())?;
        Some(folder.canonicalize().ok()?.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_real_folder)
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|known| ending == *known))
}

impl Finder<'_> {
    fn data(&mut self, path: &Path, place: &str, is_guess: bool) {
        if path.is_dir() {
            // The hidden folders of a home hold logins, and programs that run outside the jail.
            let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
            let is_hidden = in_home.is_some_and(|rest| rest.to_string_lossy().starts_with('.'));
            return self.add(
                path,
                self.access,
                format!("is named in {place}"),
                is_guess || is_hidden,
            );
        }
        let name = path.file_name().unwrap_or_default().display();
        if !path.exists() && path.extension().is_none() {
            return self
                .notes
                .push(format!("{} is named in {place}, and does not exist.", path.display()));
        }
        let folder = path.parent().unwrap_or(path);
        self.add(folder, self.access, format!("holds {name}, named in {place}"), true);
    }

    /// The script's project, and the packages that it takes from further up.
    fn installation(&mut self, script: &Path) {
        let home = self.home.clone();
        let is_below_home = |up: &&Path| {
            up.parent().is_some() && !home.as_ref().is_some_and(|it| it.starts_with(up))
        };
        let above = Vec::from_iter(script.ancestors().skip(1).take_while(is_below_home));
        let is_project = |up: &&&Path| PROJECT_FILES.iter().any(|name| up.join(name).exists());
        let packages = above.iter().rfind(|up| up.ends_with("node_modules"));
        let folder = script.parent().unwrap_or(script);
        let folder = packages.or(above.iter().find(is_project)).unwrap_or(&folder);
        let is_personal = folder.parent() == home.as_deref()
            && PERSONAL.iter().any(|name| folder.ends_with(name));
        self.add(folder, READ, "holds its script".into(), is_personal);
        let further =
            above.iter().filter(|up| !up.starts_with(folder)).map(|up| up.join("node_modules"));
        for packages in Vec::from_iter(further.filter(|it| it.is_dir())) {
            self.add(&packages, READ, "holds its script's packages".into(), false);
        }
    }

    fn add(&mut self, folder: &Path, setting: &str, reason: String, is_guess: bool) {
        let is_too_wide = self.home.as_ref().is_some_and(|home| home.starts_with(folder));
        let resolved = match is_too_wide {
            true => Err("holds your whole home folder".into()),
            false => (self.context.resolve_folder)(folder),
        };
        let path = match resolved {
            Ok(path) if SYSTEM.iter().any(|system| path.starts_with(system)) => return,
            Ok(path) => path,
            Err(cause) => {
                let folder = folder.display();
                return self
                    .notes
                    .push(format!("{folder} {reason}, but is left out, since it {cause}."));
            }
        };
        let new = ProposedFolder { path, setting: setting.into(), reason, is_guess };
        let covers = |wide: &ProposedFolder, narrow: &ProposedFolder| {
            narrow.path.starts_with(&wide.path)
                && (!wide.is_guess || narrow.is_guess)
                && (wide.setting == narrow.setting
                    || (wide.setting == WRITE && wide.path == narrow.path))
        };
        // A file beside the script is most likely its settings.
        let is_shown = |old: &ProposedFolder| new.is_guess && old.path == new.path;
        if !self.folders.iter().any(|old| covers(old, &new) || is_shown(old)) {
            self.folders.retain(|old| !covers(&new, old) && old.path != new.path);
            self.folders.push(new);
        }
    }
}
