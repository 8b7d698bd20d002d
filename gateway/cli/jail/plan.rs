//! Puts together the jail for one `plexus run`.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs, io,
    path::{self, Path, PathBuf},
};

use plexus_kit::{jail_config::JailConfig, program::on_path};
use plexus_launch::{
    jail::{Jail, JailNetwork, autorun_files},
    programs::{ProgramExt, is_executable, resolves_through},
};
use plexus_protocol::plan::HostEnv;

use super::{
    Args,
    autorun::AutorunGuard,
    boundaries::{Boundaries, real},
    clients::Client,
    excluded,
    git::GitSettings,
    home::PrivateHome,
    init,
    login::SharedLogin,
    toolchains, variables,
};
use crate::{agent::identity, prelude::*};

pub struct RunPlan {
    pub jail: Jail,
    /// The name of the enrolled agent that it acts as.
    pub agent: Option<String>,
    pub config: JailConfig,
    pub login: Option<SharedLogin>,
    pub autorun: AutorunGuard,
}

/// A jail in the making.
struct Builder<'a> {
    jail: Jail,
    /// By their place in the jail's home: symlinks to what it is shown of the owner's.
    links: BTreeMap<PathBuf, PathBuf>,
    boundaries: &'a Boundaries,
    host: HostEnv,
}

impl RunPlan {
    pub fn make(
        args: &Args,
        client: Option<&Client>,
        boundaries: &Boundaries,
        output: Printer,
    ) -> Result<Self> {
        let (project, owner_home) = (boundaries.project()?, &boundaries.home);
        let agent = identity::for_jail(args.agent.as_deref(), &boundaries.agents)?;
        let jail = Jail {
            program: environment::current_exe()?,
            cwd: project.clone(),
            write: vec![project.clone()],
            hidden: boundaries.hidden().collect(),
            network: JailNetwork::Open,
            environment: variables::passed(client, &args.env)?,
            ..Jail::default()
        };
        let host = HostEnv { state_folder: boundaries.state.clone(), ..environment::host() };
        let mut builder = Builder { jail, links: BTreeMap::new(), boundaries, host };
        builder.add_folders(args)?;
        builder.add_command(args, client)?;
        builder.add_toolchains_and(client);

        let writable: Vec<_> = builder.jail.write.iter().map(|path| real(path)).collect();
        let git = GitSettings::read(&project, owner_home, &builder.host, &writable);
        let repository = git.outside_repository().filter(|at| boundaries.allows(at, &project));
        builder.jail.write.extend(repository.clone());
        advise(agent.is_some(), repository.is_some(), &writable, output);
        if let Some(source) = boundaries.source_around(&project) {
            output.note(|page| page.warning(format!(
                "This folder belongs to the source `{source}`. Here the agent changes it directly, with no approval or undo."
            )));
        }
        let autorun = AutorunGuard::start(&writable, repository, git, owner_home)?;
        builder.protect(&autorun);

        let unusable = |cause: io::Error| {
            let folder = boundaries.agents.join("jails");
            Error::failed(format!("The jail's home in {} is unusable: {cause}.", folder.display()))
        };
        let agent_name = agent.as_ref().map(|(name, _)| name.clone());
        let name = agent_name.as_deref();
        let home = PrivateHome::open(&boundaries.agents, name, client.map(|c| c.program), &project)
            .map_err(unusable)?;
        builder.jail = excluded::hide(builder.jail, boundaries, name, output)?;
        builder.add_credential(agent);
        builder.fill_home(&home, client, &autorun).map_err(unusable)?;
        let login = client.map(|client| SharedLogin::start(client, &home, owner_home));
        let login = login.transpose().map_err(|cause| {
            Error::failed(format!("The client's login cannot be copied into the jail: {cause}."))
        })?;

        let mut config = JailConfig::of(&builder.host);
        builder.jail.write.iter().for_each(|folder| config.tool.avoid(folder));
        Ok(Self { jail: builder.jail, agent: agent_name, config, login, autorun })
    }
}

impl Builder<'_> {
    fn add_folders(&mut self, args: &Args) -> Result {
        let Jail { read, write, protected, .. } = &mut self.jail;
        for typed in &args.write {
            write.push(self.boundaries.added("--write", typed, write)?);
        }
        for typed in &args.read {
            read.push(self.boundaries.added("--read", typed, write)?);
        }
        // These hold vaults whose plugins' keys are hidden.
        let folders = read.iter().filter(|path| path.is_dir());
        protected.extend(folders.flat_map(|folder| autorun_files::existing(folder)));
        for path in [read.clone(), write.clone()].concat() {
            self.link_at_same_place(path);
        }
        Ok(())
    }

    fn add_command(&mut self, args: &Args, client: Option<&Client>) -> Result {
        let command = self.find(&args.command[0]).ok_or_else(|| {
            let name = args.command[0].display();
            Error::usage(format!("`{name}` was not found, or is not executable."))
        })?;
        let path = real(&command);
        if let Some(cause) = self.boundaries.objection_beside(&path, &self.jail.cwd) {
            return Err(Error::usage(format!(
                "{} cannot start in the jail: {cause}.",
                path.display()
            )));
        }
        let leading = ["run".into(), format!("--{}", init::FLAG).into(), "--".into()];
        self.jail.args.extend(leading.into_iter().chain([command.clone().into_os_string()]));
        self.jail.args.extend(client.iter().flat_map(|client| client.leading_args).map(Into::into));
        self.jail.args.extend_from_slice(&args.command[1..]);
        self.link_at_same_place(command.clone());
        // An MCP client has the path that connecting printed.
        self.jail.tools.extend([command, shell::agent_program()?.path.into()]);
        let names = toolchains::programs().map(OsString::from).chain(env::var_os("SHELL"));
        self.jail.tools.extend(Vec::from_iter(names.filter_map(|name| self.find(&name))));
        Ok(())
    }

    fn find(&self, name: &OsStr) -> Option<PathBuf> {
        if name.as_encoded_bytes().contains(&b'/') {
            return path::absolute(name).ok().filter(|path| is_executable(path));
        }
        on_path(name.to_str()?, &self.host).find(|path| is_executable(path))
    }

    fn add_toolchains_and(&mut self, client: Option<&Client>) {
        let home = &self.boundaries.home;
        let clients = client.into_iter().flat_map(|client| client.shown(home));
        for (place, path) in toolchains::in_home(home).into_iter().chain(clients) {
            if self.show(&path) {
                self.links.entry(place).or_insert(path);
            }
        }
        let elsewhere = client.iter().flat_map(|client| client.shown_elsewhere);
        let elsewhere = elsewhere.map(|name| home.join(name));
        let certificates = Vec::from_iter(variables::certificates(&self.jail.environment));
        for path in toolchains::system().chain(elsewhere).chain(certificates) {
            if self.show(&path) {
                self.link_at_same_place(path);
            }
        }
    }

    /// Leaves out what is missing or may not be shown, and what a link that the jail may write
    /// leads to.
    fn show(&mut self, path: &Path) -> bool {
        let is_redirectable = |folder: &PathBuf| {
            resolves_through(path, folder) && !real(path).starts_with(real(folder))
        };
        let is_shown = self.boundaries.allows(path, &self.jail.cwd)
            && !self.jail.write.iter().any(is_redirectable);
        self.jail.read.extend(is_shown.then(|| path.to_owned()));
        is_shown
    }

    /// So that `~/x` names the same thing inside the jail as outside.
    fn link_at_same_place(&mut self, path: PathBuf) {
        let path = if path.iter().any(|part| part == "..") { real(&path) } else { path };
        let home = &self.boundaries.home;
        let place = path.strip_prefix(home).or_else(|_| path.strip_prefix(real(home)));
        if let Ok(place) = place {
            self.links.insert(place.into(), path.clone());
        }
    }

    fn protect(&mut self, autorun: &AutorunGuard) {
        let Jail { protected, hidden, cwd: project, .. } = &mut self.jail;
        protected.extend(autorun.protected().cloned());
        let vaults = protected.iter().filter_map(|path| self.boundaries.vault_served_from(path));
        hidden.extend(vaults.filter(|vault| vault != project).map(PathBuf::from));
    }

    fn add_credential(&mut self, agent: Option<(String, PathBuf)>) {
        let Some((name, file)) = agent else { return };
        let folder = self.boundaries.agents.to_string_lossy().into_owned();
        let variables = [("PLEXUS_AGENT_HOME".into(), folder), ("PLEXUS_AGENT_ID".into(), name)];
        self.jail.environment.extend(variables);
        let place = Path::new(identity::JAIL_FOLDER).join(file.file_name().unwrap_or_default());
        self.links.insert(place, file.clone());
        self.jail.read.push(file);
    }

    fn fill_home(
        &mut self,
        home: &PrivateHome,
        client: Option<&Client>,
        autorun: &AutorunGuard,
    ) -> io::Result<()> {
        let (_lock, project, git) = (home.lock()?, &self.jail.cwd, autorun.git());
        // A link could have been pointed at what the jail must not see.
        let may_copy = |path: &Path| self.boundaries.allows(path, project);
        let owners_ignored = Some(git.ignore_file()).filter(|path| may_copy(path));
        let owners_ignored = owners_ignored.and_then(|path| fs::read_to_string(path).ok());
        home.set_links(&self.links)?;
        let about = "This home belongs to a jail of `plexus run`.\n";
        // Git would otherwise try to clean the placeholders away, and fail.
        let placeholders = autorun.placeholders().filter(|path| path.parent() == Some(project));
        let placeholders = placeholders.filter_map(|path| path.file_name()?.to_str());
        let ignored: String = placeholders.map(|name| format!("/{name}/\n")).collect();
        let programs = home.program_folder(&self.jail.program)?;
        let path = self.host.variables.get("PATH").map_or("", String::as_str);
        let path = format!("{}:{path}", programs.display());
        // Clients start login shells, in which the system's profile resets the variable.
        let profile = format!("export PATH={}:\"$PATH\"\n", shell::quote(&path));
        for (place, text) in [
            (".profile".into(), profile.clone()),
            (".zprofile".into(), profile),
            (Path::new(identity::JAIL_FOLDER).join("README"), about.into()),
            (".gitconfig".into(), git.for_jail()),
            (".config/git/ignore".into(), ignored + &owners_ignored.unwrap_or_default()),
        ] {
            // The owner may have added their own with `--read`.
            if !place.ancestors().any(|up| self.links.contains_key(up)) {
                home.update_copy(&place, text.as_bytes())?;
            }
        }
        if let Some(client) = client {
            client.copy_into(home, &self.boundaries.home, project, may_copy)?;
        }
        self.jail.environment.insert("PATH".into(), path);
        self.jail.read.push(programs);
        self.jail.home = home.path();
        Ok(())
    }
}

/// Says what will not work in this jail. The first of `writable` is the project.
fn advise(has_agent: bool, has_repository: bool, writable: &[PathBuf], output: Printer) {
    let is_repository = |at: &PathBuf| at.is_file() || at.join("HEAD").is_file();
    let nearest = writable[0].ancestors().map(|folder| folder.join(".git")).find(is_repository);
    let is_shown =
        |at: &PathBuf| at.is_dir() && writable.iter().any(|folder| at.starts_with(folder));
    output.note(|page| {
        if !has_agent {
            page.line("No agent is enrolled, so `plexus` commands will not work in this jail.");
        }
        if let Some(path) = nearest.filter(|at| !has_repository && !is_shown(at)) {
            let path = path.display();
            page.line(format!(
                "Git will not work in this jail: the repository of {path} is not in it."
            ));
        }
    });
}
