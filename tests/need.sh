# Sourced by the test scripts.
# shellcheck shell=bash

# macOS ships bash 3.2, where `set -u` refuses an empty array.

# need PROGRAM PACKAGE...: unless PROGRAM is on the PATH, installs the Debian packages, or on a Mac
# the Homebrew formula of PROGRAM's name.
need() {
    local program=$1
    shift
    if command -v "$program" >/dev/null; then
        return
    elif [ "$(uname)" = Darwin ]; then
        brew_install "$program"
    else
        install_packages "$@"
    fi
}

# Sets PLEXUS_TEST_CHROME, unless it is set. Chromium comes before Google Chrome, because macOS may
# open the user's links in any running copy of their browser.
need_chrome() {
    local name program
    [ -z "${PLEXUS_TEST_CHROME:-}" ] || return 0
    if [ "$(uname)" = Darwin ]; then
        for name in Chromium "Google Chrome"; do
            for program in {"$HOME",}"/Applications/$name.app/Contents/MacOS/$name"; do
                [ -x "$program" ] && break 2
            done
        done
        [ -x "$program" ] || brew_install --cask google-chrome
    else
        need chromium chromium
        program=$(command -v chromium)
    fi
    export PLEXUS_TEST_CHROME=$program
}

# Sets PLEXUS_TEST_FIREFOX, unless it is set.
need_firefox() {
    local program
    [ -z "${PLEXUS_TEST_FIREFOX:-}" ] || return 0
    if [ "$(uname)" = Darwin ]; then
        for program in {"$HOME",}/Applications/Firefox.app/Contents/MacOS/firefox; do
            [ -x "$program" ] && break
        done
        [ -x "$program" ] || brew_install --cask firefox
    else
        need firefox-esr firefox-esr
        program=$(command -v firefox-esr)
    fi
    export PLEXUS_TEST_FIREFOX=$program
}

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
    local folder=$1
    shift
    [ "$(uname)" != Darwin ] || need micromamba
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba, to fetch $* from conda-forge. Install it and run this again." >&2
        return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
}

# Installs what package-lock.json pins, unless that is already there.
need_node_modules() {
    need node nodejs
    need npm npm
    local installed=node_modules/.package-lock.json
    if [ ! -f "$installed" ] || [ package-lock.json -nt "$installed" ]; then
        npm ci --ignore-scripts --no-audit --no-fund
    fi
}

# MCP's conformance suite needs Node 22. Beside an older one, conda-forge's goes into .tools/node.
need_node_22() {
    if [ -x .tools/node/bin/node ] || node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)'; then
        return
    fi
    from_conda_forge "$PWD/.tools/node" nodejs=22
}

# uv's makers publish it on PyPI. It goes into .tools/uv.
need_uv() {
    [ "$(uname)" != Linux ] || /usr/bin/python3 -m pip --version >/dev/null 2>&1 || install_packages python3 python3-pip
    [ -x .tools/uv/bin/uv ] || python3 -m pip install --quiet --target .tools/uv uv==0.14.0
}

brew_install() {
    if ! command -v brew >/dev/null; then
        echo "The tests need what \`brew install $*\` gives. Install Homebrew and run this again." >&2
        return 1
    fi
    brew install "$@"
}

install_packages() {
    local as_root='env'
    [ "$(id -u)" = 0 ] || as_root=sudo
    if ! command -v apt-get >/dev/null || ! command -v "$as_root" >/dev/null; then
        echo "The tests need what Debian packages as: $*. Install that and run this again." >&2
        return 1
    fi
    "$as_root" apt-get update -qq
    "$as_root" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}
