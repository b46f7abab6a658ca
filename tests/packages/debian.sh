#!/usr/bin/env bash
# debian.sh BUILD_FOLDER: a plugin's package adds it, and removing that leaves the rest working.
# dpkg only unpacks here, into an empty root, which needs no privileges. clean_root.sh really installs.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

make_packages "$1" DEB
cd "$work"
mkdir -p root/var/lib/dpkg
plugdnn=$work/root/usr/bin/plugdnn

in_root() {
    PATH=$PATH:/usr/sbin dpkg --root="$work/root" --log=/dev/null --force-not-root --force-depends "$@" &>dpkg.log || {
        cat dpkg.log
        return 1
    }
}

in_root --unpack packages/plugdnn_*.deb
expect_plugins "cpu_ref" "$plugdnn"

in_root --unpack packages/plugdnn-*.deb
expect_plugins "cpu_jit cpu_ref opencl" "$plugdnn"
expect_comparison "$plugdnn"

in_root --remove plugdnn-cpu-jit
expect_plugins "cpu_ref opencl" "$plugdnn"
expect_comparison "$plugdnn"
