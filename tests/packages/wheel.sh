#!/usr/bin/env bash
# wheel.sh REQUIREMENT: what pip installs from a wheel, or from git+file://..., works in a fresh environment.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

python3 -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
quietly pip install "$1" scikit-build-core
cd "$work"
prefix=$(python -c 'import plugdnn; print(plugdnn.__path__[0])')

expect_output '^\[\]$' python -c 'import plugdnn; print([p for p in plugdnn.plugins() if p.failure and not p.opt_in])'
expect_comparison plugdnn

# A program finds the library through CMake, and by oneDNN's name, and gets one copy of it either way.
quietly cmake -S examples -B out -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build out
expect_output 'gives 128 ' out/next_impl
expect_output '^True$' plugdnn run -- python -c 'import ctypes
ours, alias = (ctypes.cast(ctypes.CDLL(name).dnnl_version, ctypes.c_void_p) for name in (None, "libdnnl.so.3"))
print(ours.value == alias.value)'

quietly pip install --no-build-isolation "$prefix/share/plugdnn/example"
expect_output example:strips plugdnn explain matmul 64x64:64x64
expect_output example:strips python -c 'import plugdnn; print(plugdnn.explain("matmul 64x64:64x64"))'
quietly pip uninstall --yes plugdnn-example
expect_comparison plugdnn
