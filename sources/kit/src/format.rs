//! Formats sizes and durations for people, and shortens text.

use std::time::Duration;

use plexus_protocol::limits::{KIB, MIB};

/// Rounded to a tenth, where `format_size` is exact: `12 bytes`, `1.2 MiB`.
pub fn size(bytes: usize) -> String {
    let tenths = |unit| (bytes as f64 * 10.0 / unit as f64).round() / 10.0;
    match bytes {
        1 => "1 byte".into(),
        _ if bytes < KIB => format!("{bytes} bytes"),
        _ if tenths(KIB) < KIB as f64 => format!("{} KiB", tenths(KIB)),
        _ => format!("{} MiB", tenths(MIB)),
    }
}

/// Exact: `20 min`, `1.5 s`.
pub fn duration(length: Duration) -> String {
    if length.as_secs() >= 60 && length.as_millis().is_multiple_of(60_000) {
        format!("{} min", length.as_secs() / 60)
    } else {
        format!("{} s", length.as_secs_f64())
    }
}

/// The first `chars` characters, and whether there were more.
pub fn truncate_chars(text: &str, chars: usize) -> (&str, bool) {
    if text.len() <= chars {
        return (text, false);
    }
    text.char_indices().nth(chars).map_or((text, false), |(end, _)| (&text[..end], true))
}

/// The first `chars` characters, and an ellipsis if there were more.
pub fn shorten(text: &str, chars: usize) -> String {
    match truncate_chars(text, chars) {
        (start, true) => format!("{start}…"),
        (whole, false) => whole.into(),
    }
}

/// Truncates between words, because the gateway could not mask the first half of a secret.
pub fn truncate_words(text: &str, max_chars: usize) -> String {
    let Some((end, next)) = text.char_indices().nth(max_chars) else { return text.into() };
    let kept = text[..end + next.len_utf8()].trim_end_matches(|c: char| c.is_ascii_graphic());
    format!("{}…", &kept[..kept.len().min(end)])
}

/// A name may hold a line break, which could fake a line of a message or a preview.
pub fn escape_controls(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// Replaces `path` where it is whole: `/work` is not in `/workshop` or in `src/work`.
pub fn replace_path(text: &str, path: &str, short: &str) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let (mut replaced, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(path) {
        let end = at + path.len();
        if !text[..at].ends_with(in_name) && !text[end..].starts_with(in_name) {
            replaced.extend([&text[from..at], short]);
            from = end;
        }
    }
    replaced + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_leaves_no_part_of_a_key() {
        let cuts = [9, 16, 17, 18].map(|most| truncate_words("bad key hush-hush 日本語", most));
        assert_eq!(cuts, ["bad key …", "bad key …", "bad key hush-hush…", "bad key hush-hush …"]);
    }

    #[test]
    fn each_takes_the_unit_that_fits() {
        assert_eq!(
            [0, 1, 1023, 1024, 1500, MIB - 1, 1_238_890].map(size),
            ["0 bytes", "1 byte", "1023 bytes", "1 KiB", "1.5 KiB", "1 MiB", "1.2 MiB"]
        );
        let times = [1500, 90_000, 1_200_000].map(Duration::from_millis).map(duration);
        assert_eq!(times, ["1.5 s", "90 s", "20 min"]);
    }
}
