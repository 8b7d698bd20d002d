//! What an agent may see of a page, and how many bytes of it.

const TITLE_CHARS: usize = 500;
const URL_CHARS: usize = 2000;

/// `None` for a local file, whose address is a host path. A name and password are dropped.
///
/// Searches compare with this form, so they cannot probe what it leaves out.
pub fn address(url: &str) -> Option<String> {
    let page = url.strip_prefix("view-source:").unwrap_or(url);
    if page.is_empty() || page.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("file:")) {
        return None;
    }
    let Some((scheme, rest)) = url.split_once("://") else { return Some(clip(url, URL_CHARS)) };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    Some(clip(&format!("{scheme}://{}", &rest[host_start..]), URL_CHARS))
}

pub fn title(text: &str) -> String {
    clip(text, TITLE_CHARS)
}

fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_shows_no_host_path_and_no_password() {
        for hidden in ["", "file:///Users/a/b.pdf", "FILE:/etc", "view-source:file:///a"] {
            assert_eq!(address(hidden), None, "{hidden}");
        }
        assert_eq!(address("https://me:p@ss@a.test/x").unwrap(), "https://a.test/x");
        for kept in ["https://a.test/@me", "https://a.test?to=a@b", "mailto:a@b.test", "数据:数据"]
        {
            assert_eq!(address(kept).unwrap(), kept);
        }
        assert_eq!(address(&"🌱".repeat(3000)).unwrap().chars().count(), URL_CHARS + 1);
    }
}
