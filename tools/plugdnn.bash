# shellcheck shell=bash
# Bash completion for plugdnn. Options and plugins come from the command itself.

_plugdnn() {
    local program=$1 current=$2 previous=$3 subcommand=${COMP_WORDS[1]} words
    if ((COMP_CWORD == 1)); then
        words="list explain compare tune check run --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    elif [[ $current == -* ]]; then
        words=$("$program" "$subcommand" --help 2>/dev/null | sed '/^Example/q' | grep -oE -- '--[a-z-]+')
    elif [[ $previous =~ ^(--backends|--shadow|check)$ ]]; then
        words=$("$program" list 2>/dev/null | awk 'NF == 0 { exit } NR > 1 { print $1 }' | grep -E '^[a-z0-9_]+$')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _plugdnn plugdnn
