# shellcheck shell=sh
# The cases that hold a trace to what its program printed. `case` sources it.
# shellcheck disable=SC2154  # That sets here, libraries and vramtrace.

# said VERB WITH_COUNT: sums up, by device and line, what the program printed with that verb.
said() {
  awk -v verb="$1" -v counted="$2" '$1 == verb { at = $2 " " $4; count[at]++; bytes[at] += $3 }
    END { for (at in count) printf "%s %.0f\n", counted ? at " " count[at] : at, bytes[at] }' plain.txt | sort
}

# Checks that tracing leaves the output alone, and that each line has the bytes the program printed.
lines_are_right() {
  mode=$1
  shift
  start plain "$@" >plain.txt || { status=$? && cat plain.txt && return "$status"; }
  grep "^fact: " plain.txt
  start "$mode" "$@" >traced.txt && diff plain.txt traced.txt &&
    said allocates 1 >expected.txt && [ -s expected.txt ] &&
    rows "device line allocations allocated_bytes" lines | sort | diff expected.txt - &&
    grep -q '^At ' vramtrace-runs/*/*_mem_track.txt
}

# As lines_are_right, and also checks the blocks that the program says it keeps and imports.
family_is_right() {
  lines_are_right launcher "$1" && said keeps 0 >kept.txt && said imports 1 >imported.txt &&
    rows "device line live_bytes" lines | awk '$3 > 0' | sort | diff kept.txt - &&
    rows "device line allocations allocated_bytes" lines --layer imported | sort | diff imported.txt -
}

has_memory() { rows "layer allocations frees live_bytes" summary | grep -x "in_use $*"; }

threads_lose_nothing() {
  VRAMTRACE_RING_SIZE=64K start launcher many_threads 8 2000 && has_memory 16008 16000 2048
}

ends_with() {
  start launcher lifecycle "$1"
  shift
  has_memory "$@"
}

all_is_freed() { lines_are_right launcher "$1" && has_memory 1 1 0; }

multicast_is_no_memory() {
  lines_are_right launcher multicast_import && has_memory 1 0 1048576 &&
    [ "$(rows "layer peak_bytes" summary | awk '$1 == "imported" && $2 > 0')" = "" ] &&
    [ "$(rows unknown_frees summary)" = 0 ]
}

# The shim cannot then see that the runtime frees everything only because the process exits.
leaks_show_without_libunwind() {
  mkdir -p bare/lib && ln -s "$here/bin" bare/bin && cp "$here/lib/libvramtrace.so" bare/lib &&
    echo "not a library" >bare/lib/libunwind.so.8 || return 1
  libraries=$PWD/bare/lib:$libraries
  start plain pitched_cuda12 >plain.txt && start preload pitched_cuda12 >traced.txt &&
    "$vramtrace" summary | grep "libunwind.so.8 could not be loaded" &&
    said keeps 0 >kept.txt && [ -s kept.txt ] &&
    rows "device line live_bytes" lines | awk '$3 > 0' | sort | diff kept.txt -
}

# learn sizes|errors: notes the driver's facts beside the simulated GPU's. Tracing must not change
# an error, but the sizes also depend on other processes.
learn() {
  start plain driver_facts "$1" >real.txt
  status=$?
  (libraries=$here/libc:$here/simgpu && start plain driver_facts "$1") >simulated.txt
  awk -F ': ' 'FILENAME == ARGV[1] { simulated[$1] = $2; next }
    { print "fact: " $0 ($2 == simulated[$1] ? "" : " (simulated: " simulated[$1] ")") }' \
    simulated.txt real.txt
  [ "$status" -eq 0 ] && start launcher driver_facts "$1" >traced.txt &&
    { [ "$1" = sizes ] || diff real.txt traced.txt; } &&
    rows "layer allocations" summary | grep '^in_use [1-9]'
}
