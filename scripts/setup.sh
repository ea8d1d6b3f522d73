#!/bin/sh
# Installs the system packages that pijit's build lacks, with any that are named as arguments, and
# makes a virtual environment in .venv from $PYTHON.
set -eu
cd "$(dirname "$0")/.."

packages="binutils check cmake gcc libc6-dev libcjson-dev libmicrohttpd-dev
    libsodium-dev libsqlite3-dev libuv1-dev llvm-19-dev ninja-build pkg-config
    curl python3-dev python3-venv $*"

install_missing_packages() {
    missing=
    for package in $packages; do
        dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null |
            grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing:$missing"
    sudo=
    [ "$(id -u)" -eq 0 ] || sudo=sudo
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

if command -v apt-get >/dev/null; then
    install_missing_packages
else
    echo "This system has no apt-get. The build will name any library that it lacks."
fi

if [ ! -e .venv/ready ]; then
    echo "Making a virtual environment in .venv"
    "${PYTHON:-python3}" -m venv --clear .venv
    .venv/bin/pip install --quiet --disable-pip-version-check 'scikit-build-core>=0.10' 'numpy>=2'
    touch .venv/ready
fi
