//! The entries of a [passwords setting](crate::source::SettingType::Passwords).

use url::Url;

use crate::{
    origin::{is_domain_char, is_web},
    text::trim_pasted,
};

/// The key of the setting, in every kind that has it.
pub const PASSWORDS: &str = "passwords";

/// A change may give one entry as an object of these two, to store its password along with it.
pub const ORIGIN: &str = "origin";
pub const VALUE: &str = "value";

/// The ASCII origin of a site as people give it: a bare domain, which means https, or a page's URL.
///
/// The error quotes nothing, since a password may have been typed in the site's place.
pub fn origin_of(typed: &str) -> Result<String, &'static str> {
    let text = trim_pasted(typed);
    let ends_host = ['/', '\\', '?', '#'];
    let with_scheme = text.split_once("://").filter(|(scheme, _)| !scheme.contains(ends_host));
    let (scheme, rest) = with_scheme.unwrap_or(("https", text));
    let authority = rest.split(ends_host).next().unwrap_or_default();
    if authority.contains('*') {
        return Err("has a wildcard, but a password is for one exact site");
    }
    if authority.contains('@') {
        return Err("has a user name or an `@`; give the address of the sign-in page");
    }
    if authority.contains(|c: char| c.is_whitespace() || ",;".contains(c)) {
        return Err("has a space or a separator, but a password is for one exact site");
    }
    let is_label = |label: &str| !label.is_empty() && label.chars().all(is_domain_char);
    // The parser would read `https:/a.example` as the host `https:`.
    Url::parse(&format!("{scheme}://{authority}/"))
        .ok()
        .filter(|url| is_web(url) && !authority.ends_with(':'))
        .filter(|url| url.domain().is_none_or(|name| name.split_terminator('.').all(is_label)))
        .map(|url| url.origin().ascii_serialization())
        .ok_or("is not an http or https address, such as example.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_taken_as_people_give_it() {
        for (typed, origin) in [
            ("\u{feff} Book.Example.COM\r\n", "https://book.example.com"),
            ("HTTPS://example.com:443/sign in?a=b@c#d", "https://example.com"),
            ("example.com/login?next=http://other.example/", "https://example.com"),
            ("example.com:8443", "https://example.com:8443"),
            ("bücher.example", "https://xn--bcher-kva.example"),
            ("http://[0::1]:3000/", "http://[::1]:3000"),
        ] {
            assert_eq!(origin_of(typed).as_deref(), Ok(origin));
            assert_eq!(origin_of(origin).as_deref(), Ok(origin));
        }
    }

    #[test]
    fn anything_but_one_web_origin_is_refused_with_the_cause() {
        for (typed, cause) in [
            ("*.example.com", "wildcard"),
            ("https://me:hush@example.com", "user name"),
            ("a.example,b.example", "separator"),
            ("a.example b.example", "space"),
            ("", "not an http"),
            ("ftp://example.com", "not an http"),
            ("file:///etc", "not an http"),
            ("https:/example.com", "not an http"),
            (".example.com", "not an http"),
            ("\"example.com\"", "not an http"),
            ("example.com:99999", "not an http"),
        ] {
            assert!(origin_of(typed).unwrap_err().contains(cause), "{typed}");
        }
    }
}
