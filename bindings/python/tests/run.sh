#!/usr/bin/env bash
# run.sh PYTHON BUILD_FOLDER MODULE [ARGS]: lays the package out as its wheel would, from a finished build, and
# runs pytest on it with ARGS.
set -euo pipefail
python=$1 build=$2 module=$3
site=$build/python
cd "$(dirname "$0")/../../.."

rm -rf "$site"
"$python" -m pip install --quiet --disable-pip-version-check --no-build-isolation --no-index --target "$site" \
    --config-settings wheel.cmake=false .
cmake --install "$build" --prefix "$site/plugdnn" >/dev/null
cp "$module" "$site/plugdnn"
PATH=$site/bin:$PATH PYTHONPATH=$site exec "$python" -m pytest --quiet "${@:4}"
