//! Other clients' configuration, packages' command lines, and the keys in what programs print.
//! Input: three texts parted by ¦.

use std::collections::BTreeMap;

use url::{Url, form_urlencoded::byte_serialize};

use crate::{
    arguments::filled_in,
    codex_log::CodexLog,
    config, entry,
    import_keys::take_from_arguments,
    package::{package_of, without_logins},
    redact::Redactor,
    spellings,
    variables::{Expander, Variables},
    wrappers,
};

pub fn check(bytes: &[u8]) {
    let Some([first, second, third]) = super::texts(bytes) else { return };
    import(first);
    check_command(&Vec::from_iter(first.split(' ').map(String::from)));

    // A prompt cannot speak for Codex.
    let stderr = format!("Codex\nuser\n{first}\ndone\n");
    let log = CodexLog::read(&stderr, first);
    assert!(log.error_line.is_none() && !log.had_no_tools);
    CodexLog::read(first, second);

    if !second.is_empty() && second.trim() == second {
        let encoded = String::from_iter(byte_serialize(second.as_bytes()));
        assert!(spellings::find(&format!("{first}{encoded}"), second).next().is_some());
        spellings::find(first, second).for_each(|found| _ = spellings::is_in_a_word(first, &found));
    }
    let mut registry = Url::parse("https://me@a.example/").unwrap();
    registry.set_password(Some(second)).unwrap();
    assert_eq!(without_logins(registry.as_str()), "https://a.example/");
    // One key may be part of another.
    let keys = [second, third].map(|key| format!("key-0123{key}"));
    let redactor = Redactor::new(&[], &BTreeMap::new(), &keys);
    keys.iter().for_each(|key| assert_eq!(redactor.redact(key), "[secret]"));
}

pub fn import(text: &str) {
    let own = BTreeMap::from([("HOME".into(), "/nonexistent".into()), ("A".into(), "b".into())]);
    for mut raw in config::entries(text, false, true).unwrap_or_default() {
        // It would be read from the disk.
        raw.value.as_object_mut().map(|members| members.remove("envFile"));
        let project = raw.project.as_deref();
        let mut expander = Expander::new(Variables([&own, &own]), project);
        let Ok(mut server) = entry::read(&raw.value, project, &mut expander) else { continue };
        if wrappers::unwrap(&mut server).is_ok() && server.url.is_none() {
            check_command(&server.words);
        }
    }
}

fn check_command(words: &[String]) {
    if let Ok(Some(package)) = package_of(&words[0], &words[1..]) {
        assert!(words.ends_with(&package.args));
        assert!(package.options.iter().all(|option| option.starts_with("--")));
        package.description();
    }
    // With its keys moved to variables, the server still gets the same arguments.
    if !words.iter().any(|word| word.contains("{env:")) {
        let (mut shown, mut env) = (words.to_vec(), BTreeMap::new());
        take_from_arguments(&mut shown, &[], &mut env);
        assert_eq!(Vec::from_iter(shown.iter().map(|word| filled_in(word, &env))), words);
    }
}
