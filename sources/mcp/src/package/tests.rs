use super::*;

fn parse(line: &str) -> Result<Option<Package>, String> {
    let words = Vec::from_iter(line.split(' ').map(String::from));
    package_of(&words[0], &words[1..])
}

#[test]
fn commands_are_read_as_client_configs_have_them() {
    // Description | program | installer's options | server's arguments
    for (line, expected) in [
        ("npx -y @a/b@latest --port 1", "@a/b@latest from npm|||--port 1"),
        ("/opt/node/bin/npx b -y", "b from npm|||-y"),
        ("npx --package=b -p c@^1 --yes -- run x", "b, c@^1 from npm|run||x"),
        ("npx --registry https://r.test b", "b from npm||--registry=https://r.test|"),
        ("npx -y github:a/b", "github:a/b|||"),
        ("npm exec --yes b -- -x", "b from npm|||-x"),
        ("pnpm dlx b x", "b from npm|||x"),
        ("bunx b@~1.2", "b@~1.2 from npm|||"),
        ("uvx b --zone UTC", "b from PyPI|b||--zone UTC"),
        ("uvx --with x --python 3.12 b@1.2", "b@1.2, x from PyPI|b|--python=3.12|"),
        ("uvx -q --with=x[y,z]>=1,<2,w b[cli]", "b[cli], x[y,z]>=1,<2, w from PyPI|b||"),
        ("uv tool run --from b==2 run x", "b==2 from PyPI|run||x"),
        ("uvx --from git+https://me:pw@h.test/b@v1 run", "git+https://h.test/b@v1|run||"),
        ("pipx run --spec b run", "b from PyPI|run||"),
    ] {
        let package = parse(line).unwrap().unwrap();
        let program = package.program.clone().unwrap_or_default();
        let parts =
            [package.description(), program, package.options.join(" "), package.args.join(" ")];
        assert_eq!(parts.join("|"), expected, "{line}");
    }
}

#[test]
fn other_commands_run_no_package() {
    for line in ["node npx", "uv run server.py", "npm start", "/opt/npx/server", "pnpm run dlx"] {
        assert_eq!(parse(line), Ok(None), "{line}");
    }
}

#[test]
fn what_is_not_understood_is_named() {
    for (line, expected) in [
        ("npx -y --call=secret b", "the option `--call` of `npx`"),
        ("uvx --with-editable . b", "the option `--with-editable` of `uvx`"),
        ("npx -y", "no package"),
        ("uvx --from", "needs a value"),
        ("npx -- --global", "malformed package"),
        ("npx -y /home/me/server", "given a path"),
        ("uvx --from . b", "given a path"),
        ("uvx b@file:///home/me/b", "given a path"),
    ] {
        let error = parse(line).unwrap_err();
        assert!(error.contains(expected), "{line}: {error}");
        assert!(!error.contains("secret") && !error.contains("/home"), "{error}");
    }
}

#[test]
fn only_what_is_installed_counts_for_the_key() {
    let key = |line| parse(line).unwrap().unwrap().key();
    assert_eq!(key("npx -y b one"), key("pnpm dlx b two"));
    assert_ne!(key("npx b"), key("npx b@2"));
    assert_ne!(key("uvx b"), key("uvx --python 3.12 b"));
}

#[test]
fn an_apostrophe_ends_only_a_url_that_one_has_opened() {
    let text = "# Don't edit\na=https://me:it's@a.example\nb=['https://b.example','c@1']";
    assert_eq!(super::without_logins(text), text.replace("me:it's@", ""));
}
