# shellcheck shell=sh
# Runs each case in a process group of its own, under a time limit, and adds its result to the
# report at once. `run` sources it.
# shellcheck disable=SC2154  # That sets here, results, report, only, began, deadline and where.

passed=0 failed=0 skipped=0 late=0 number=0 group=
# A case returns this status if it cannot run here. Its last line of output gives the reason.
cannot_tell=77
timed_out=124

trap '[ -z "$group" ] || kill -KILL "-$group"; exit 130' HUP INT TERM

# limited SECONDS FOLDER CASE...: leaves the output in that folder.
limited() {
  seconds=$1
  mkdir -p "$2"
  (cd "$2" && shift 2 && exec timeout -k 2 "$seconds" "$here/case" "$@" </dev/null >output.txt 2>&1) &
  group=$!
  wait "$group"
  status=$?
  # A launcher that was told to stop needs a moment to stop its workers.
  [ "$status" -ne "$timed_out" ] || sleep 2
  kill -KILL "-$group" 2>/dev/null
  group=
  return "$status"
}

# probe CASE...: prints nothing if it succeeds, and else why not.
probe() {
  limited 90 "$results/probe" "$@" ||
    tail -n 1 "$results/probe/output.txt" | grep . || echo "$* ended with status $status"
}

say() { printf '%s' "$1" | tee -a "$report"; }

begin_report() {
  limited 30 "$results/machine" describe_machine
  { echo "gpu-check on $where, $(date -u)" && cat "$results/machine/output.txt" && echo; } >"$report"
}

# What a reader of the report needs to mend a case.
report_failure() {
  grep -v '^fact: ' "$folder/output.txt" | tail -n 80
  # A launcher has printed its summary already.
  ! grep -q '^run: ' "$folder/output.txt" || return 0
  limited 5 "$folder/summary" describe_runs
  head -n 80 "$folder/summary/output.txt"
}

# check TITLE REASON_TO_SKIP CASE...
check() {
  title=$1 reason=$2 result=0
  shift 2
  echo "$title" | grep -qE -- "$only" || return 0
  number=$((number + 1)) start=$(date +%s)
  folder=$results/$number
  limit=${CHECK_SECONDS:-45}
  [ "${1-}" != in_python ] || limit=$((limit * 3))
  allowed=$((deadline - start < limit ? deadline - start : limit))
  # The title comes first, so that it is there if the machine goes down.
  say "$(printf '%-52s' "$title")"
  if [ -z "$reason" ] && [ "$allowed" -gt 0 ]; then
    limited "$allowed" "$folder" "$@"
    result=$?
    [ "$result" -ne "$cannot_tell" ] || reason=$(tail -n 1 "$folder/output.txt")
  elif [ -z "$reason" ]; then
    result=$timed_out
  fi

  if [ -n "$reason" ]; then
    verdict="not run: $reason" skipped=$((skipped + 1))
  elif [ "$result" -eq 0 ]; then
    verdict=pass passed=$((passed + 1))
  elif [ "$result" -ne "$timed_out" ]; then
    verdict="FAIL: see $folder" failed=$((failed + 1))
  elif [ "$allowed" -eq "$limit" ]; then
    verdict="FAIL: it hung; see $folder" failed=$((failed + 1))
  else
    verdict="not run: out of time" late=$((late + 1))
  fi
  say "$(printf '%3d s  %s' $(($(date +%s) - start)) "$verdict")
"
  {
    [ ! -e "$folder/output.txt" ] || sed -n 's/^fact: //p' "$folder/output.txt"
    case $verdict in FAIL*) report_failure ;; esac
  } | sed 's/^/    /' >>"$report"
}

finish() {
  say "gpu-check: $passed passed, $failed failed, $((skipped + late)) not run, in $(($(date +%s) - began)) s
"
  echo "Attach this file to a report: $report"
  [ "$failed" -eq 0 ] || exit 1
  [ "$late" -eq 0 ] || exit 3
  [ "$number" -gt 0 ] || exit 2
}
