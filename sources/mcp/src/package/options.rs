//! Reading the options that come before a package's name.

/// The spellings of one option, of which the first is its name, and whether it takes a value.
pub type Known = (&'static [&'static str], bool);

pub struct Options<'a> {
    /// Each option by its name. A flag's value is empty.
    pub given: Vec<(&'static str, &'a str)>,
    pub first_word: &'a str,
    pub args: Vec<String>,
}

pub fn read<'a>(runner: &str, known: &[Known], words: &[&'a str]) -> Result<Options<'a>, String> {
    let (mut words, mut given) = (words.iter().copied(), Vec::new());
    let no_package = || format!("`{runner}` is given no package. Add its name to `args`.");
    let first_word = loop {
        let word = words.next().ok_or_else(no_package)?;
        if word == "--" {
            break words.next().ok_or_else(no_package)?;
        } else if !word.starts_with('-') {
            break word;
        }
        let (option, joined) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let Some((spellings, takes_value)) = known.iter().find(|it| it.0.contains(&option)) else {
            return Err(format!(
                "Plexus installs the package itself, and does not know the option `{option:.40}` \
                 of `{runner}`. Remove it from `args`, or put it after the package if it is the \
                 server's."
            ));
        };
        let value = if *takes_value { joined.or_else(|| words.next()) } else { Some("") };
        let lacks_value = || format!("The option `{option}` of `{runner}` needs a value.");
        given.push((spellings[0], value.ok_or_else(lacks_value)?));
    };
    Ok(Options { given, first_word, args: words.map(String::from).collect() })
}

impl Options<'_> {
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.given.iter().filter(move |(given, _)| *given == name).map(|(_, value)| *value)
    }

    /// Those of the given options that are among `passed_on`, as the installer takes them.
    pub fn only(&self, passed_on: &[Known]) -> Vec<String> {
        let spell = |(name, value): &(&str, &str)| {
            let (_, takes_value) = passed_on.iter().find(|it| it.0[0] == *name)?;
            Some(if *takes_value { format!("{name}={value}") } else { (*name).to_owned() })
        };
        self.given.iter().filter_map(spell).collect()
    }
}
