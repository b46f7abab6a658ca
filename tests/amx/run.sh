#!/bin/bash
# run.sh EMULATOR grant|refuse COMMAND...: runs a test on emulated AMX. A test that multiplied no matrix there,
# or was never refused, has shown nothing about AMX, and so counts as skipped.
set -euo pipefail
grep -qw avx512_bf16 /proc/cpuinfo || exit 77
counter=$(mktemp)
trap 'rm "$counter"' EXIT
truncate --size 8 "$counter"
LD_PRELOAD=$1 AMX_EMULATOR=$2 AMX_EMULATOR_COUNTER=$counter "${@:3}"
count=$(($(od --address-radix=n --format=u8 "$counter")))
echo "Products emulated, or requests refused: $count"
((count > 0)) || exit 77
