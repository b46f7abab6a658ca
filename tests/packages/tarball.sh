#!/usr/bin/env bash
# tarball.sh BUILD_FOLDER: the tarball works wherever it is unpacked, and programs build against it.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

make_packages "$1" TGZ
cd "$work"
prefix="$work/moved here"
mkdir "$prefix"
tar -xf packages/*.tar.gz -C "$prefix" --strip-components 1

expect_plugins "blas cpu_jit cpu_ref onednn opencl" "$prefix/bin/plugdnn"
expect_comparison "$prefix/bin/plugdnn"

quietly cmake -S examples -B out -DCMAKE_PREFIX_PATH="$prefix"
quietly cmake --build out
expect_output 'gives 128 ' out/next_impl

ln -s "$prefix" prefix
read -ra flags < <(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs plugdnn)
cc -x c - -o version "${flags[@]}" <<<'#include <dnnl.h>
int main(void) { return dnnl_version()->major != DNNL_VERSION_MAJOR; }'
./version
