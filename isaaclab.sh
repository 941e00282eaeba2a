#!/usr/bin/env bash
# Sets up .venv on first use. `-p ARGS` then runs its Python; anything else goes to Isaac Lab's own launcher.
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
venv=$root/.venv
# An editable install stores the checkout's path, so a move triggers a reinstall, as does a changed lock file.
expected_stamp="$root $(cat "$root/uv.lock" "$root/pyproject.toml" | cksum)"

is_installed() { [[ -x $venv/bin/python && $(cat "$venv/installed" 2>/dev/null) == "$expected_stamp" ]]; }

find_python() {
    local candidate
    for candidate in python3.12 python3 python "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python; do
        "$candidate" -c 'import sys; sys.version_info[:2] == (3, 12) or sys.exit(1); print(sys.executable)' 2>/dev/null && return
    done
    return 0
}

install() {
    echo "Installing Isaac Lab and climblab into $venv (about 8 GB, once)." >&2
    local python uv=(uv)
    python=$(find_python)
    if ! uv --version >/dev/null 2>&1; then
        uv=("$root/.uv/bin/uv")
        if [[ ! -x ${uv[0]} ]]; then
            { "${python:-python3}" -m venv "$root/.uv" && "$root/.uv/bin/python" -m pip install -q uv; } >&2 || {
                echo "isaaclab.sh: could not install uv. Install it (https://docs.astral.sh/uv/) and try again." >&2
                exit 1
            }
        fi
    fi
    # If no Python 3.12 is found, uv downloads one. Packages that the user has added are left in place.
    UV_PROJECT_ENVIRONMENT=$venv "${uv[@]}" sync --project "$root" --frozen --inexact --quiet --python "${python:-3.12}" >&2
    echo "$expected_stamp" >"$venv/installed"
}

is_installed || install

# exec, so that Ctrl-C and SIGTERM reach the script itself.
if [[ ${1-} == -p || ${1-} == --python ]]; then
    exec "$venv/bin/python" "${@:2}"
fi
exec "$venv/bin/python" -m isaaclab "$@"
