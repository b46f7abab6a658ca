#!/usr/bin/env bash
# debian.sh BUILD_FOLDER: a plugin's package adds it, and removing that leaves the rest working.
# dpkg works in an empty root here, so this needs no privileges. clean_root.sh also checks the dependencies.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

make_packages "$1" DEB
cd "$work"
mkdir -p root/var/lib/dpkg stand-ins
# The packages' scripts only call ldconfig, which must leave this machine alone.
ln -s /bin/true stand-ins/ldconfig
plugdnn=$work/root/usr/bin/plugdnn

in_root() {
    PATH=$work/stand-ins:$PATH:/usr/sbin quietly dpkg --root="$work/root" --log=/dev/null \
        --force-not-root,depends,script-chrootless "$@"
}

in_root --install packages/plugdnn_*.deb
expect_plugins "blas cpu_ref onednn" "$plugdnn"

in_root --install packages/plugdnn-*.deb
expect_plugins "blas cpu_jit cpu_ref onednn opencl" "$plugdnn"
expect_comparison "$plugdnn"

in_root --remove plugdnn-cpu-jit
expect_plugins "blas cpu_ref onednn opencl" "$plugdnn"
expect_comparison "$plugdnn"

in_root --purge plugdnn-opencl plugdnn-dev plugdnn
[[ ! -e root/usr ]]
