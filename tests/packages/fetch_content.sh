#!/usr/bin/env bash
# fetch_content.sh [CMAKE_OPTION...]: another project builds this one's last commit through FetchContent, and runs it.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

cd "$work"
cp "$checkout/tests/packages/fetch_content/CMakeLists.txt" .
quietly cmake -S . -B out -DCMAKE_BUILD_TYPE=Release -DPLUGDNN_URL="file://$checkout" \
    -DPLUGDNN_COMMIT="$(git -C "$checkout" rev-parse HEAD)" "$@"
quietly cmake --build out --parallel "$(nproc)"
expect_output 'cpu_jit.* gives 128 ' out/next_impl
expect_comparison out/_deps/plugdnn-build/bin/plugdnn
echo "The project works through FetchContent."
