# shellcheck shell=bash
# Times the stages of a long script, and runs one of them in the background. When the script exits,
# it stops that job and lists the times. Source it after prerequisites.sh.

scratch=$(mktemp -d)
background=

minutes() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }

# stage NAME COMMAND...
stage() {
  local start=$SECONDS
  say "$1"
  "${@:2}"
  printf '%7s  %s\n' "$(minutes $((SECONDS - start)))" "$1" >>"$scratch/times"
}

# quietly COMMAND...: shows the output only if the program fails.
quietly() {
  local log
  log=$(mktemp "$scratch/log.XXXXXX")
  "$@" >"$log" 2>&1 && return
  cat "$log" >&2
  return 1
}

# in_background COMMAND...: the job gets a process group, so that all of it can be stopped.
in_background() {
  set -m
  "$@" </dev/null &
  background=$!
  set +m
}

wait_for_background() {
  local status=0
  wait "$background" || status=$?
  background=
  return "$status"
}

finish_stages() {
  local outcome=Passed
  (($1 == 0)) || outcome=FAILED
  if [[ -n $background ]]; then
    kill -- "-$background" 2>/dev/null || true
    wait "$background" 2>/dev/null || true
  fi
  if [[ -f $scratch/times ]]; then
    say "$outcome after $(minutes "$SECONDS") (minutes:seconds). The stages that finished:"
    cat "$scratch/times" >&2
  fi
  rm -rf "$scratch"
}
trap 'finish_stages $?' EXIT
# Without these, a script that a signal ends would report the status of its last finished command.
trap 'exit 130' INT
trap 'exit 143' TERM
