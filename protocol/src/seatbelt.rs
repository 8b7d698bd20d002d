//! Puts a Seatbelt profile together from the sections of a `.sb` file. It is pure data, so that
//! every platform tests it.
//!
//! A line `;;; NAME` begins a section. In a section that is added with a value, `(param "VALUE")`
//! stands for that value, which goes to Seatbelt as a parameter and so can never become a rule.

use std::ffi::{OsStr, OsString};

/// Every denial carries this message, by which `plexus doctor` finds it in the system's log.
pub const DENIAL_TAG: &str = "plexus-sandbox";
const HEADING: &str = "\n;;; ";
const VALUE: &str = "(param \"VALUE\")";

#[derive(Debug)]
pub struct SeatbeltProfile {
    file: &'static str,
    /// One rule to a line.
    pub text: String,
    pub parameters: Vec<(String, OsString)>,
}

impl SeatbeltProfile {
    /// Starts with the section `base`.
    pub fn new(file: &'static str) -> Self {
        let mut profile = Self { file, text: String::new(), parameters: Vec::new() };
        profile.add("base");
        profile
    }

    pub fn add(&mut self, section: &str) {
        self.text += &self.rules(section);
    }

    pub fn add_with(&mut self, section: &str, value: impl AsRef<OsStr>) {
        let name = format!("VALUE_{}", self.parameters.len());
        self.text += &self.rules(section).replace(VALUE, &format!("(param \"{name}\")"));
        self.parameters.push((name, value.as_ref().into()));
    }

    /// The rules with each parameter's value in its place, for reading only.
    ///
    /// # Panics
    /// If a parameter is not defined, or not used.
    pub fn expanded(&self) -> Vec<String> {
        let text = self.parameters.iter().fold(self.text.clone(), |text, (name, value)| {
            let parameter = format!("(param \"{name}\")");
            assert!(text.contains(&parameter), "{name} is not used");
            text.replace(&parameter, &format!("<{}>", value.display()))
        });
        assert!(!text.contains("(param"), "a parameter is not defined: {text}");
        text.lines().map(String::from).collect()
    }

    /// The file is part of the binary, so a fault in it is a bug. Nothing may run with a part of it.
    fn rules(&self, section: &str) -> String {
        let mut sections = self.file.split(HEADING).skip(1).filter_map(|it| it.split_once('\n'));
        let forms = sections.find(|(name, _)| *name == section).and_then(|(_, text)| forms(text));
        let forms = forms.unwrap_or_else(|| panic!("the section `{section}` is missing or broken"));
        forms.iter().flat_map(|form| [form, "\n"]).collect()
    }
}

/// Each outermost form on one line, without comments. `None` if they are not balanced.
fn forms(text: &str) -> Option<Vec<String>> {
    let (mut forms, mut form, mut depth) = (Vec::new(), String::new(), 0_usize);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            ';' => drop(characters.find(|next| *next == '\n')),
            space if space.is_whitespace() => {
                form.extend((depth > 0 && !form.ends_with(' ')).then_some(' '));
            }
            '(' => {
                depth += 1;
                form.push('(');
            }
            _ if depth == 0 => return None,
            '"' => {
                let (string, rest) = characters.as_str().split_once('"')?;
                form.extend(["\"", string, "\""]);
                characters = rest.chars();
            }
            ')' => {
                depth -= 1;
                form.push(')');
                forms.extend((depth == 0).then(|| std::mem::take(&mut form)));
            }
            other => form.push(other),
        }
    }
    (depth == 0).then_some(forms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_are_dropped_and_unbalanced_forms_are_refused() {
        let parsed = forms("; why (\n(a \"b;)\"  ; more\n  (c))\n(d)").unwrap();
        assert_eq!(parsed, ["(a \"b;)\" (c))", "(d)"]);
        for broken in ["(a", "(a))", "a", "(a \")"] {
            assert_eq!(forms(broken), None, "{broken}");
        }
    }

    #[test]
    #[should_panic(expected = "a parameter is not defined")]
    fn a_parameter_without_a_value_is_noticed() {
        SeatbeltProfile::new("\n;;; base\n(a (param \"VALUE\"))").expanded();
    }
}
