//! An agent's credential and its gateway's address: one private file for each agent.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use plexus_protocol::folders::create_private;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{
    client::{GatewayAddress, GatewayClient},
    prelude::*,
};

const HOW_TO_ENROLL: &str =
    "Ask the owner to run `plexus agent connect`, then run the line that it prints.";
/// In the home of a jail, this folder has a link to the credential of the jail's one agent. An MCP
/// client may pass on no variable but `HOME`.
pub const JAIL_FOLDER: &str = ".plexus-jail";

pub struct AgentIdentity {
    pub gateway: GatewayAddress,
    pub pat: String,
}

#[derive(Serialize, Deserialize)]
struct SavedIdentity {
    gateway: String,
    pat: String,
}

impl AgentIdentity {
    /// `PLEXUS_PAT` and `PLEXUS_GATEWAY` each override what was saved.
    pub fn current() -> Result<Self> {
        let gateway = gateway_variable()?;
        if let Some(pat) = environment::text("PLEXUS_PAT")? {
            if !pat.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(Error::usage(
                    "PLEXUS_PAT holds a space or a character of no credential.",
                ));
            }
            return Ok(Self { gateway: gateway.unwrap_or_default(), pat });
        }
        let (folder, id) = match jail_folder() {
            Some(folder) => (folder.clone(), jailed_agent(&folder)?),
            None => {
                let (folder, id) =
                    (environment::agent_folder()?, environment::text("PLEXUS_AGENT_ID")?);
                (folder.clone(), id.map_or_else(|| only_agent(&folder), Ok)?)
            }
        };
        let saved = Self::load(&folder, &id)?;
        Ok(Self { gateway: gateway.unwrap_or(saved.gateway), ..saved })
    }

    pub fn client(&self) -> GatewayClient {
        let bearer = ("Authorization", format!("Bearer {}", self.pat));
        GatewayClient { address: self.gateway, base: "", credential: Some(bearer), ticket: None }
    }

    fn load(folder: &Path, id: &str) -> Result<Self> {
        let path = file_of(folder, id)?;
        let unusable = |cause: String| {
            let message = format!("{} cannot be used: {cause}. {HOW_TO_ENROLL}", path.display());
            Error::new(Exit::NotEnrolled, message)
        };
        let bytes = fs::read(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                Error::new(Exit::NotEnrolled, format!("`{id}` is not enrolled. {HOW_TO_ENROLL}"))
            }
            _ => unusable(cause.to_string()),
        })?;
        // The parser's own message could quote the credential.
        let saved: SavedIdentity =
            serde_json::from_slice(&bytes).map_err(|_| unusable("it is damaged".into()))?;
        Ok(Self { gateway: saved.gateway.parse().map_err(unusable)?, pat: saved.pat })
    }
}

/// The file is created before enrolling, so that an unwritable folder does not waste the code.
pub struct CredentialFile {
    folder: PathBuf,
    file: NamedTempFile,
}

impl CredentialFile {
    pub fn reserve(folder: &Path) -> Result<Self> {
        let made = create_private(folder);
        // A temporary file has mode 0600 from the start.
        let file = made.and_then(|()| NamedTempFile::new_in(folder));
        Ok(Self { folder: folder.into(), file: file.map_err(|cause| unwritable(folder, &cause))? })
    }

    pub fn fill(self, id: &str, identity: &AgentIdentity) -> Result<PathBuf> {
        let Self { folder, mut file } = self;
        let path = file_of(&folder, id)?;
        let saved =
            SavedIdentity { gateway: identity.gateway.to_string(), pat: identity.pat.clone() };
        let save = || -> io::Result<()> {
            file.write_all(&serde_json::to_vec_pretty(&saved)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        save().map_err(|cause| unwritable(&folder, &cause))?;
        Ok(path)
    }
}

pub fn gateway_variable() -> Result<Option<GatewayAddress>> {
    environment::parsed(
        "PLEXUS_GATEWAY",
        &format!("a loopback URL such as {}", GatewayAddress::default()),
    )
}

pub fn enrolled_agents(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Err(cause) => {
            return Err(Error::failed(format!("{} cannot be read: {cause}.", folder.display())));
        }
    };
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let ids = names.filter_map(|name| name.strip_suffix(".json").map(String::from));
    let mut ids: Vec<String> = ids.filter(|id| is_agent_id(id)).collect();
    ids.sort();
    Ok(ids)
}

/// `Some` inside a jail of `plexus run`.
pub fn jail_folder() -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(JAIL_FOLDER)).filter(|folder| folder.is_dir())
}

/// The agent that a new jail is for, and its credential's file. `None` if none is enrolled or named.
pub fn for_jail(named: Option<&str>, folder: &Path) -> Result<Option<(String, PathBuf)>> {
    let named = named.map(String::from).or(environment::text("PLEXUS_AGENT_ID")?);
    let id = match (named, enrolled_agents(folder)?.as_slice()) {
        (Some(id), _) => id,
        (None, []) => return Ok(None),
        (None, [only]) => only.clone(),
        (None, several) => {
            let ids = several.join(", ");
            return Err(Error::usage(format!(
                "Several agents are enrolled. Name one with --agent: {ids}."
            )));
        }
    };
    AgentIdentity::load(folder, &id)?;
    file_of(folder, &id).map(|file| Some((id, file)))
}

fn jailed_agent(folder: &Path) -> Result<String> {
    let advice = "This jail has no agent. Ask the owner to enroll one, and to start the jail anew.";
    enrolled_agents(folder)?.pop().ok_or_else(|| Error::new(Exit::NotEnrolled, advice))
}

/// Among several agents, a guess would let one act under another's name.
fn only_agent(folder: &Path) -> Result<String> {
    match enrolled_agents(folder)?.as_slice() {
        [] => Err(Error::new(Exit::NotEnrolled, format!("No agent is enrolled. {HOW_TO_ENROLL}"))),
        [only] => Ok(only.clone()),
        several => Err(Error::usage(format!(
            "Several agents are enrolled here. Set PLEXUS_AGENT_ID to yours: {}.",
            several.join(", ")
        ))),
    }
}

fn file_of(folder: &Path, id: &str) -> Result<PathBuf> {
    if !is_agent_id(id) {
        let rule = "letters, digits, `.`, `_` and `-`, and does not start with a dot";
        return Err(Error::usage(format!("`{id}` is no agent id. An id has {rule}.")));
    }
    Ok(folder.join(format!("{id}.json")))
}

fn is_agent_id(id: &str) -> bool {
    plexus_policy::is_plain_name(id, usize::MAX)
}

fn unwritable(folder: &Path, cause: &io::Error) -> Error {
    Error::failed(format!(
        "The credential cannot be saved in {}: {cause}. Set PLEXUS_AGENT_HOME to a writable folder.",
        folder.display()
    ))
}
