//! Removes host paths and credentials from a page's address, and bounds its address and title.

use plexus_kit::format::shorten;

const TITLE_CHARS: usize = 500;
const URL_CHARS: usize = 2000;
/// Files, PDF viewers and editors' links all put host paths in their addresses.
const SCHEMES: [&str; 6] = ["http", "https", "ftp", "mailto", "about", "chrome"];
const SEPARATORS: [char; 3] = ['?', '#', '&'];
/// Suffixes of the names of parameters that hold a credential.
const CREDENTIALS: [&str; 7] = ["token", "secret", "password", "signature", "sig", "jwt", "otp"];

/// `None` for an address that may hold a host path. A name and password are dropped, and the
/// values that look like credentials.
///
/// Searches compare with this form, so they cannot probe what it leaves out.
pub fn address(url: &str) -> Option<String> {
    let page = url.strip_prefix("view-source:").unwrap_or(url);
    let (scheme, _) = page.split_once(':')?;
    if !SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
        return None;
    }
    let Some((scheme, rest)) = url.split_once("://") else { return Some(shorten(url, URL_CHARS)) };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    Some(shorten(&format!("{scheme}://{}", without_credentials(&rest[host_start..])), URL_CHARS))
}

fn without_credentials(address: &str) -> String {
    let Some(start) = address.find(['?', '#']) else { return address.into() };
    let mut shown = String::from(&address[..start]);
    for pair in address[start..].split_inclusive(SEPARATORS) {
        let bare = pair.trim_end_matches(SEPARATORS);
        match bare.split_once('=').filter(|(name, value)| is_credential(name, value)) {
            Some((name, _)) => shown.extend([name, "=…", &pair[bare.len()..]]),
            None => shown += pair,
        }
    }
    shown
}

fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // A short `code` or `key` names a country, a product or a ticket.
    let is_long = value.len() >= 16 && ["code", "key"].iter().any(|end| name.ends_with(end));
    is_long || CREDENTIALS.iter().any(|end| name.ends_with(end))
}

pub fn title(text: &str) -> String {
    shorten(text, TITLE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_shows_no_host_path_and_no_password() {
        for hidden in [
            "",
            "file:///Users/a/b.pdf",
            "FILE:/etc",
            "view-source:file:///a",
            "vscode://file/a",
            "chrome-extension://id/file:///a",
        ] {
            assert_eq!(address(hidden), None, "{hidden}");
        }
        assert_eq!(address("https://me:p@ss@a.test/x").unwrap(), "https://a.test/x");
        let signed = "https://a.test/?q=a&Code=0123456789abcdef#access_token=b&code=DE";
        assert_eq!(address(signed).unwrap(), "https://a.test/?q=a&Code=…#access_token=…&code=DE");
        for kept in ["https://a.test/@me", "https://a.test?to=a@b", "mailto:a@b.test"] {
            assert_eq!(address(kept).unwrap(), kept);
        }
        let long = format!("https://a.test/{}", "🌱".repeat(3000));
        assert_eq!(address(&long).unwrap().chars().count(), URL_CHARS + 1);
    }
}
