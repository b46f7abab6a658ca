#!/usr/bin/env bash
# prefix_test.sh BUILD: installs a build, moves the prefix, and uses it as a vendor and as an application would.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PLUGDNN_BACKENDS PLUGDNN_PLUGIN_PATH

cmake --install "$1" --prefix "$work/first" >/dev/null
prefix=$work/moved
mv "$work/first" "$prefix"
cd "$work"
export PATH=$prefix/bin:$PATH

# A real oneDNN in the same prefix would be untouched.
[[ ! -e $prefix/include/oneapi && ! -e $prefix/include/dnnl.h && ! -e $prefix/lib/libdnnl.so.3 ]]
[[ $(plugdnn list --json) == *"$prefix/lib/plugdnn/cpu_jit.json"* ]]

# Preloading the library brings no C++ runtime along, and it exports nothing but its API.
[[ $(ldd "$prefix/lib/libplugdnn.so") != *libstdc++* ]]
[[ -z $(nm -D --defined-only "$prefix/lib/libplugdnn.so" | awk '$3 !~ /^(plug)?dnnl?_/') ]]

cp -r "$prefix/share/plugdnn/example" vendor
cmake -S vendor -B out -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build out >/dev/null
PLUGDNN_PLUGIN_PATH=$work/out plugdnn check example >/dev/null

read -ra flags <<<"$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs plugdnn)"
cc "$here/consumer.c" -o linked "${flags[@]}"
[[ $(./linked) == 32 ]]

# A program that is linked to some other libdnnl.so.3, which is not even installed.
echo 'void dnnl_sgemm(void) {}' | cc -x c - -shared -Wl,-soname,libdnnl.so.3 -o libdnnl.so
cc "$here/consumer.c" -I"$prefix/include/plugdnn" -L. -ldnnl -o unchanged
rm libdnnl.so
[[ $(plugdnn run -- ./unchanged 2>summary) == 32 ]]
grep -q '1 call in' summary
