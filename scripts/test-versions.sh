#!/bin/sh
# Runs the quick tests at both ends of the supported range, against one daemon from .venv.
# `make test-versions` runs this. The interpreters come from pyenv, or else from conda-forge.
set -eu
cd "$(dirname "$0")/.."

run=$(mktemp -d)
export PIJIT_TEST_SOCKET="$run/socket"
.venv/bin/pijitd --socket "$PIJIT_TEST_SOCKET" --cache-dir "$run/cache" &
daemon=$!
trap 'kill $daemon; wait $daemon; rm -rf "$run"' EXIT

# Prints the path of an interpreter of version $1, which it may install under $2.
interpreter() {
    if version=$(pyenv latest "$1" 2>/dev/null); then
        echo "$(pyenv prefix "$version")/bin/python"
    elif command -v micromamba >/dev/null; then
        [ -x "$2/bin/python" ] || micromamba create -qy -p "$2" -c conda-forge "python=$1" >&2
        echo "$2/bin/python"
    else
        echo "Python $1 is needed: install it with pyenv, or install micromamba." >&2
        return 1
    fi
}

# Takes a Python version and a NumPy requirement. Only the extension is built again.
test_with() {
    echo "== Python $1, $2"
    folder="$PWD/build/python-$1"
    base=$(interpreter "$1" "$folder/base")
    python="$folder/venv/bin/python"
    [ -x "$python" ] || "$base" -m venv "$folder/venv"
    "$python" -m pip install --quiet --disable-pip-version-check "$2" pytest scipy
    cmake -S . -B "$folder/build" -G Ninja -DPIJIT_TESTS=OFF \
        -DPython_EXECUTABLE="$python" >/dev/null
    cmake --build "$folder/build" --target _native -- --quiet
    # Left out: tests that start daemons of their own, and the slow ones of generated loops.
    PYTHONPATH="$folder/build/python" "$python" -m pytest -q --ignore tests/test_connection.py \
        --ignore tests/test_daemon.py --ignore tests/test_store.py --ignore tests/test_kernels.py \
        --ignore tests/test_conformance.py
    PYTHONPATH="$folder/build/python" PIJIT_SOCKET="$PIJIT_TEST_SOCKET" PIJIT_REQUIRE=1 \
        "$python" tests/conformance/run.py tests/conformance/cases --min-native 93
}

test_with 3.11 'numpy==2.0.*'
test_with 3.14 numpy
