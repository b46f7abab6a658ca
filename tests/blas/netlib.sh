#!/usr/bin/env bash
# netlib.sh COMMAND FOLDER: Netlib's single-precision tests of levels 2 and 3, from Debian's libblas-test, pass with
# their products on cpu_jit. They also pass on the `blas` plugin, and when plugdnn decides.
set -euo pipefail
plugdnn=$(realpath "$1")
netlib=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset "${!PLUGDNN_@}"
# The C tests read variables that only Netlib's own library has.
export LD_LIBRARY_PATH=$netlib

# passes PROGRAM INPUT ROUTINE BACKENDS: the Fortran tests write a file, and the C tests print.
passes() {
    rm -f ./*.out
    # Their usual sizes end at 9, which fills no vector.
    sed -E 's/^0 1 2 3 5 9 /0 1 3 7 31 63 /' "$netlib/$2" >input
    "$plugdnn" run ${4:+--backends "$4"} -- "$netlib/$1" <input >printed.out 2>report &&
        grep -Eq "$3 +PASSED THE TESTS OF ERROR-EXITS" ./*.out && grep -Eq "$3 +PASSED .*COMPUTATIONAL" ./*.out &&
        ! grep -Eq 'FAIL|FATAL|SUSPECT|XERBLA' ./*.out && ! grep -q 'is left to' report &&
        { [[ -z $4 ]] || grep -q "$4:" report; } && return
    echo "$1 failed on '$4':" >&2
    cat ./*.out report >&2
    return 1
}

for backends in cpu_jit blas ''; do
    passes xblat2s sblat2.in SGEMV "$backends"
    passes xblat3s sblat3.in SGEMM "$backends"
    passes xscblat2 sin2 cblas_sgemv "$backends"
    passes xscblat3 sin3 cblas_sgemm "$backends"
done
