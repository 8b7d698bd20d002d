//! Servers that the owner installed, in the layouts of the usual tools.

use std::process::Command;

use super::{registry::PYTHON_SERVER, *};
use crate::support::{
    command::{Job, assert_has},
    in_repository,
};

fn owner_runs(gateway: &Gateway, program: &str, args: &str, more: impl FnOnce(&mut Command)) {
    let mut command = gateway.place.command("/usr/bin/env");
    command.env("PATH", path_with_uv()).current_dir(gateway.place.path("home"));
    more(command.arg(program).args(args.split(' ')));
    Job::start(&mut command).end().ok();
}

fn add_at(gateway: &Gateway, program: &str) -> Ended {
    add(gateway, gateway.place.path(program).to_str().unwrap())
}

fn with_wheel() -> (Registry, Gateway) {
    let registry = Registry::start();
    registry.publish_wheel("1.0");
    let gateway = start_with(&registry, Setup::default());
    (registry, gateway)
}

#[test]
fn uv_tool_install_under_a_path_with_a_space() {
    let (registry, gateway) = with_wheel();
    let args = format!(
        "tool install --python /usr/bin/python3 --default-index http://{}/simple tiny-server",
        registry.address
    );
    let tools = gateway.place.path("home/Application Support/it's uv");
    owner_runs(&gateway, "uv", &args, |command| _ = command.env("UV_TOOL_DIR", tools));
    add_at(&gateway, "home/.local/bin/tiny-server").ok();
    assert_eq!(evaluate(&gateway, "VERSION"), "1.0");
}

#[test]
fn pip_install_user() {
    let (_registry, gateway) = with_wheel();
    let args = "-m pip install --user --disable-pip-version-check tiny-server";
    owner_runs(&gateway, "/usr/bin/python3", args, |it| {
        _ = it.env("PIP_BREAK_SYSTEM_PACKAGES", "1")
    });
    let by_python = "/usr/bin/python3 -c __import__('tiny').main()";
    let refused = add(&gateway, by_python).stderr;
    let folder = refused.split('`').find(|part| part.ends_with("site-packages")).expect(&refused);
    plexus(&gateway, &format!("source add mcp --read {folder} -- {by_python}")).ok();

    add_at(&gateway, "home/.local/bin/tiny-server").ok();
    assert_eq!(evaluate(&gateway, "VERSION"), "1.0");
}

#[test]
fn pnpm_add_global() {
    let registry = Registry::start();
    registry.publish_npm("@mock/tiny", "1.0.0", json!({}));
    let gateway = start_with(&registry, Setup::default());
    let (pnpm, home) = (in_repository("node_modules/.bin/pnpm"), gateway.place.path("home/pnpm"));
    owner_runs(&gateway, pnpm.to_str().unwrap(), "add -g @mock/tiny", |command| {
        let path = format!("{}:{}", home.display(), path_with_uv());
        command.env("PNPM_HOME", &home).env("PATH", path).env("CI", "1");
    });
    add_at(&gateway, "home/pnpm/tiny").ok();
    assert_eq!(evaluate(&gateway, "version"), "1.0.0");
}

#[test]
fn the_error_names_the_folder_of_an_editable_project_or_a_script() {
    let (_registry, gateway) = with_wheel();
    let project = gateway.place.folder("home/project");
    let script = gateway.place.write("home/project/src/tiny/__init__.py", PYTHON_SERVER);
    // uv has this build backend built in, so it downloads nothing.
    gateway.place.write(
        "home/project/pyproject.toml",
        "project = { name = 'tiny', version = '1', scripts = { tiny = 'tiny:main' } }\n\
         build-system = { requires = ['uv_build'], build-backend = 'uv_build' }",
    );
    let args = "tool install --offline --python /usr/bin/python3 --editable ./project";
    owner_runs(&gateway, "uv", args, |_| {});
    add_at(&gateway, "home/.local/bin/tiny").fails(1, &format!("`{}`", project.display()));
    let refused = add(&gateway, &format!("/usr/bin/python3 {}", script.display()));
    assert_has(&refused.stderr, &format!("`{}`", script.parent().unwrap().display()));

    let program = gateway.place.path("home/.local/bin/tiny");
    plexus(&gateway, &format!("source add mcp --read project -- {}", program.display())).ok();
}
