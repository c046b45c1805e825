# shellcheck shell=bash
# Completes Steward's commands from their own --help, so it is never out of date.

_steward_subcommands() {
  sed -nE '/^(Subcommands|SUBCOMMANDS):/,/^$/s/^  ([a-z][a-z-]*) .*/\1/p' <<<"$1"
}

_steward() {
  local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") help word choices
  help=$("${command[@]}" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -- ]] || return 0
    # Only subcommands that the help lists are run, and only with --help.
    if [[ -n $word ]] && _steward_subcommands "$help" | grep -qxF -- "$word"; then
      command+=("$word")
      help=$("${command[@]}" --help 2>/dev/null)
    fi
  done
  if [[ $current == -* ]]; then
    choices=$(grep -E '^ +-' <<<"$help" | sed -E 's/^ +//; s/(--[^ ].*[^ ])  .*/\1/' |
      grep -oE -- '--[a-z][a-z-]*')
  elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == -* && ${COMP_WORDS[COMP_CWORD - 1]} != --json ]]; then
    return 0
  elif [[ ${command[0]##*/} == jobinfo ]]; then
    choices=$(timeout 2 squeue --me --noheader --format=%F 2>/dev/null)
  else
    choices=$(_steward_subcommands "$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current" | sort -u)
}

complete -o default -F _steward steward stewardd steward-health jobinfo
