#!/usr/bin/env bash
# Checks that no folder is in a cycle: each may include only itself and those that come before it.
set -euo pipefail
cd "$(dirname "$0")/../.."

status=0
complain() {
    echo "$*"
    status=1
}

# check_order ROOT FOLDER...: the folders of ROOT, from the lowest up.
check_order() {
    local root=$1 folder line allowed=
    shift
    for folder in "$root"/*/; do
        [[ " $* " == *" $(basename "$folder") "* ]] || complain "$folder has no place in the order in $0"
    done
    for folder; do
        allowed+="${allowed:+|}$folder"
        while read -r line; do
            complain "$line is not below $folder"
        done < <(grep -rnsE '^#include "' "$root/$folder" | grep -vE "#include \"($allowed)/")
    done
}

check_order core base platform usage threads descriptors problem text registry runtime tuning dispatch lowering \
    observe graph api
check_order plugins/cpu_jit machine vector math epilogue brgemm plan reorder compose gemm stream matmul \
    sparse convolution attention rnn window

# All else builds for any architecture.
while read -r line; do
    complain "$line belongs in core/platform"
done < <(grep -rnE --include='*.[ch]pp' --exclude-dir=platform --exclude-dir=cpu_jit \
    'intrin\.h|cpuid\.h|\basm\b|__builtin_(ia32|cpu)_' core sdk tools plugins blas)

exit $status
