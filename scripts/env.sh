# Sourced by the other scripts: moves to the project's root and makes sure that uv is on PATH.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset PYTHONDONTWRITEBYTECODE # The tests start many interpreters.
PATH="$PWD/.tools/conda/bin:$PATH:$PWD/.tools/uv/bin:$PWD/.tools/uv/Scripts"

if ! uv --version >/dev/null 2>&1; then
    echo "Fetching uv into .tools/uv" >&2
    python=python3
    "$python" --version >/dev/null 2>&1 || python=python
    # Making an environment takes ten seconds, so that is only for a Python that has no pip.
    if ! "$python" -m pip install --quiet --upgrade --target .tools/uv uv 2>/dev/null; then
        "$python" -m venv .tools/uv
        PATH="$PWD/.tools/uv/bin:$PWD/.tools/uv/Scripts:$PATH" python -m pip install --quiet uv
    fi
    PATH="$PWD/.tools/uv/bin:$PWD/.tools/uv/Scripts:$PATH"
fi
