# Sourced by the test scripts.

# need PROGRAM PACKAGE...: installs the Debian packages unless PROGRAM is on the PATH.
need() {
    local program=$1
    shift
    command -v "$program" >/dev/null || install_packages "$@"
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
    if ! command -v micromamba >/dev/null; then
        echo "The tests need Node 22 or newer, or micromamba to fetch it. Install one and run this again." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/.tools/node" --override-channels --channel conda-forge 'nodejs=22'
}

# uv's makers publish it on PyPI. It goes into .tools/uv.
need_uv() {
    [ "$(uname)" != Linux ] || /usr/bin/python3 -m pip --version >/dev/null 2>&1 || install_packages python3 python3-pip
    [ -x .tools/uv/bin/uv ] || python3 -m pip install --quiet --target .tools/uv uv==0.14.0
}

install_packages() {
    local as_root=()
    if [ "$(id -u)" != 0 ]; then
        as_root=(sudo)
    fi
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-env}" >/dev/null; then
        echo "The tests need what Debian packages as: $*. Install that and run this again." >&2
        return 1
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}
