# shellcheck shell=bash
# What the package tests share. Each works in a folder of its own, outside the checkout.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset "${!PLUGDNN_@}" LD_LIBRARY_PATH
cp -r "$checkout/examples" "$work"

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    "$@" &>"$work/log" && return
    tail -n 50 "$work/log" >&2
    return 1
}

# make_packages BUILD_FOLDER GENERATOR: leaves them in $work/packages.
make_packages() { quietly cpack --config "$1/CPackConfig.cmake" -G "$2" -B "$work/packages"; }

# expect_output PATTERN COMMAND...: the command succeeds, and prints a line that matches.
expect_output() {
    local output
    output=$("${@:2}") && grep -Eq -- "$1" <<<"$output" && return
    printf 'Expected "%s" from: %s\n%s\n' "$1" "${*:2}" "$output" >&2
    return 1
}

# expect_plugins "NAME..." COMMAND...: these are all that the plugdnn command lists, and each loads.
# The machine need not have a oneDNN for the plugin of that name.
expect_plugins() {
    local listed
    listed=$("${@:2}" list --json | jq -r '[.plugins[] | .name + (.failure // "" | sub(".*no oneDNN.*"; ""))] | sort | join(" ")')
    [[ $listed == "$1" ]] && return
    echo "Expected the plugins $1, not: $listed" >&2
    return 1
}

# expect_comparison COMMAND...: the plugdnn command checks and times a convolution on its back ends.
expect_comparison() { expect_output cpu_ref "$@" compare --backends '*' conv mb1ic16ih8oc16kh3ph1; }
