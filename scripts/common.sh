# shellcheck shell=bash
# Helpers for every script in this directory.

say() { printf '\033[1m==> %s\033[0m\n' "$*" | plain_unless_terminal >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

plain_unless_terminal() {
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then cat; else sed 's/\x1b\[[0-9;]*m//g'; fi
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and sudo is not installed: $*"
  fi
}
