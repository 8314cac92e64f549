# shellcheck shell=bash
# Completion for mulligan. Commands and options are read from its own help.

_mulligan_offer() {
    local word
    while IFS= read -r word; do
        [[ $word == "$1"* ]] && COMPREPLY+=("$word")
    done
}

_mulligan_modules() {
    local plan=plan.ini i
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in -f | --file) plan=${COMP_WORDS[i + 1]} ;; esac
    done
    sed -n 's/^[[:space:]]*\[module[[:space:]]\+\([[:alnum:]_.-]\+\)\].*/\1/Ip' "$plan" 2>/dev/null
}

_mulligan() {
    local program=$1 word=$2 previous=$3 command=("${COMP_WORDS[1]}") help
    COMPREPLY=()
    [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]] && return
    if ((COMP_CWORD == 1)); then
        _mulligan_offer "$word" < <("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p' | uniq)
        return
    elif [[ ${command[0]} == plugin ]] && ((COMP_CWORD == 2)); then
        _mulligan_offer "$word" < <("$program" plugin --help | sed -n 's/^  plugin \([a-z]*\) .*/\1/p')
        return
    elif [[ ${command[0]} == plugin ]]; then
        command+=("${COMP_WORDS[2]}")
    fi
    help=$("$program" help "${command[@]}" 2>/dev/null)
    if [[ $word == -* ]]; then
        _mulligan_offer "$word" < <(sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' <<<"$help")
    elif [[ $previous == --runner ]]; then
        _mulligan_offer "$word" <<<$'local\nslurm'
    elif [[ $previous =~ ^-[a-z-]+$ ]] && grep -Eq -- "^  (-., )?$previous(, --[a-z-]+)? [A-Z]" <<<"$help"; then
        return # an option's value: bash offers files
    elif [[ $help == *"[MODULE"* ]]; then
        _mulligan_offer "$word" < <(_mulligan_modules)
    fi
}

complete -o default -F _mulligan mulligan
