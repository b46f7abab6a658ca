#!/usr/bin/env bash
# clean_root.sh BUILD_FOLDER [MMDEBSTRAP_ARGUMENT...]: installs the packages in a minimal Debian 12 and replays ResNet-50 there.
# It needs root, mmdebstrap and a Debian mirror.
# shellcheck source=tests/packages/common.bash
source "$(dirname "$0")/common.bash"

make_packages "$1" DEB
root=$work/root
chmod a+rx "$work"
mmdebstrap --quiet --variant=apt bookworm "$root" "${@:2}"
cp -r "$work"/packages/*.deb "$root/tmp"
cp "$checkout/workloads/resnet50.log" "$root/tmp"

install() { quietly chroot "$root" sh -c "apt-get update && apt-get install -y --no-install-recommends $*"; }

install '/tmp/plugdnn_*.deb'
expect_plugins "blas cpu_ref onednn" chroot "$root" plugdnn
install '/tmp/plugdnn-*.deb'
expect_plugins "blas cpu_jit cpu_ref onednn opencl" chroot "$root" plugdnn
expect_output 'cpu_jit +106 .*all agree' chroot "$root" plugdnn compare --backends cpu_ref,cpu_jit /tmp/resnet50.log
quietly chroot "$root" apt-get remove -y plugdnn-cpu-jit
expect_comparison chroot "$root" plugdnn
echo "The packages work in a clean Debian 12."
