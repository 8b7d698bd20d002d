//! The binary's code signature, by which macOS remembers the service's permissions.

use std::{
    fs,
    path::{Path, PathBuf},
};

use plexus_protocol::call::Finding;
use serde::{Deserialize, Serialize};

use super::launchd::LABEL;
use crate::{prelude::*, spawn::tool_output};

const RECORD: &str = "service-signature.json";
/// What `codesign` takes for a signature with no certificate.
const AD_HOC: &str = "-";
/// No other is used unasked. `codesign` may use Xcode's key without a prompt, so any program could
/// then sign itself as Plexus and take its permissions.
const OWN_CERTIFICATE: &str = "Plexus";

const NOT_LASTING: &str = "It is signed with no certificate, so each upgrade loses the permissions. To \
    keep them, create a code signing certificate named Plexus in Keychain Access, and install again.";
const ASKS_AGAIN: &str = "Permissions from before no longer hold, though System Settings shows them \
    as on. Answer the prompts again. For Full Disk Access, remove plexus there and add it again.";

/// How the service's binary was signed when it was last installed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signed {
    binary: String,
    /// The designated requirement: what a binary must satisfy to have this one's permissions.
    requirement: String,
    /// Whether the install before had another requirement.
    is_changed: bool,
}

/// Signs the binary, unless it has the signature that it would get.
pub fn sign(binary: &str, chosen: Option<&str>, state_folder: &Path) -> Result<Signed> {
    let identity = chosen.map(String::from).or_else(find_certificate);
    let current = inspect(binary);
    let has_our_name = current.as_ref().is_some_and(|it| it.identifier == LABEL);
    let is_lasting = current.is_some_and(|it| is_lasting(&it.requirement));
    let is_fine = match chosen {
        Some(AD_HOC) => !is_lasting,
        Some(_) => false,
        None => is_lasting || identity.is_none(),
    };
    if !(has_our_name && is_fine) {
        codesign(binary, identity.as_deref().unwrap_or(AD_HOC))?;
    }
    let unsigned = || Error::failed(format!("`codesign` finds no signature on {binary}."));
    let requirement = inspect(binary).ok_or_else(unsigned)?.requirement;
    let is_changed = Signed::read(state_folder).is_some_and(|old| old.requirement != requirement);
    Ok(Signed { binary: binary.into(), requirement, is_changed })
}

fn codesign(binary: &str, identity: &str) -> Result {
    let arguments =
        ["--force", "--timestamp=none", "--identifier", LABEL, "--sign", identity, binary];
    let cause = match tool_output("codesign", &arguments) {
        Ok(ran) if ran.status.success() => return Ok(()),
        Ok(ran) => String::from_utf8_lossy(&ran.stderr).trim().replace('\n', " "),
        Err(cause) => cause.to_string(),
    };
    let remedy = match identity {
        AD_HOC => "Keep it in a folder that you can write.",
        _ => "Let codesign use the certificate's key, or pass `--sign -` to use no certificate.",
    };
    Err(Error::failed(format!(
        "The binary could not be signed, so nothing was installed: {cause}. {remedy}"
    )))
}

fn find_certificate() -> Option<String> {
    // With `-v` it would leave out a self-signed one, which signs although it is not trusted.
    let listed = tool_output("security", &["find-identity", "-p", "codesigning"]).ok()?;
    choose_certificate(&String::from_utf8_lossy(&listed.stdout)).map(String::from)
}

/// Gives its hash, since two may have one name. A line is `1) HASH "NAME"`, then any fault.
fn choose_certificate(listed: &str) -> Option<&str> {
    listed.lines().find_map(|line| {
        let (hash, rest) = line.split_once(") ")?.1.split_once(" \"")?;
        let (name, fault) = rest.rsplit_once('"')?;
        let is_usable = matches!(fault.trim(), "" | "(CSSMERR_TP_NOT_TRUSTED)");
        (name == OWN_CERTIFICATE && is_usable).then_some(hash)
    })
}

struct Signature {
    identifier: String,
    requirement: String,
}

fn inspect(binary: &str) -> Option<Signature> {
    let ran = tool_output("codesign", &["--display", "--verbose", "-r-", binary]).ok()?;
    let printed = [ran.stdout, ran.stderr].join(&b'\n');
    let printed = String::from_utf8_lossy(&printed);
    // A requirement that is only implied is printed as a comment.
    let mut lines = printed.lines().map(|line| line.trim_start_matches("# "));
    let identifier = lines.clone().find_map(|line| line.strip_prefix("Identifier="))?;
    let requirement = lines.find_map(|line| line.strip_prefix("designated => "))?;
    Some(Signature { identifier: identifier.into(), requirement: requirement.into() })
}

/// Without a certificate, the requirement is the hash of one build.
fn is_lasting(requirement: &str) -> bool {
    !requirement.starts_with("cdhash ")
}

impl Signed {
    pub fn path_in(state_folder: &Path) -> PathBuf {
        state_folder.join(RECORD)
    }

    pub fn read(state_folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path_in(state_folder)).ok()?).ok()
    }

    pub fn summary(&self) -> serde_json::Value {
        json!({ "lasting": is_lasting(&self.requirement), "changed": self.is_changed })
    }

    /// It names no certificate, since that may name the owner.
    pub fn in_words(&self) -> String {
        let how = match is_lasting(&self.requirement) {
            true => "It is signed with a certificate, so permissions last across upgrades.",
            false => NOT_LASTING,
        };
        match self.is_changed {
            true => format!("{how} The last install changed the signature. {ASKS_AGAIN}"),
            false => how.into(),
        }
    }

    /// Whether the binary on disk still has this signature.
    pub fn check(&self) -> Finding {
        let ok = inspect(&self.binary).is_some_and(|now| now.requirement == self.requirement);
        let detail = match ok {
            true => self.in_words(),
            false => format!(
                "The binary has changed since the service was installed, and macOS may not know it \
                 as Plexus. Run `{} service install` to sign it.",
                shell::program()
            ),
        };
        Finding { name: "signature".into(), ok, detail }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_certificate_named_plexus_is_used_unasked() {
        let lines = [
            r#"  1) A1 "Plexus" (CSSMERR_TP_CERT_EXPIRED)"#,
            r#"  2) A2 "Apple Development: a@example.com (X)" (CSSMERR_TP_CERT_REVOKED)"#,
            r#"  3) A3 "Developer ID Application: Example (X)""#,
            r#"  4) A4 "Plexus Other""#,
            r#"  5) B5 "Apple Development: a@example.com (Y)""#,
            r#"  6) C6 "Plexus" (CSSMERR_TP_NOT_TRUSTED)"#,
        ];
        for (count, expected) in [(5, None), (6, Some("C6"))] {
            let listed = format!("Policy: Code Signing\n{}\n 6 found\n", lines[..count].join("\n"));
            assert_eq!(choose_certificate(&listed), expected);
        }
    }
}
