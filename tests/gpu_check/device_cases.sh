# shellcheck shell=sh
# The cases that hold vramtrace to the driver's own figures. `case` sources it.
# shellcheck disable=SC2154  # That sets vramtrace.

mib=1048576

# about BYTES OTHER_BYTES SLACK_MIB
about() { difference=$(($1 - $2)) && [ "${difference#-}" -le $(($3 * mib)) ]; }

# first_gpu KEY: that value from `info`.
first_gpu() { rows "device $1" info --python false | awk '$1 == "cuda:0" { print $2; exit }'; }

find_gpu() {
  uuid=$(first_gpu id)
  [ "$CHECK_GPU" = simgpu ] || command -v nvidia-smi >/dev/null || cannot_run "no nvidia-smi"
  case $uuid in
    GPU-*) ;;
    MIG-*) cannot_run "nvidia-smi has no query for a MIG slice" ;;
    *) echo "info does not name cuda:0" && exit 1 ;;
  esac
}

# smi OPTION: prints those figures of nvidia-smi's in bytes.
smi() {
  nvidia-smi --id="$uuid" "$1" --format=csv,noheader,nounits |
    awk '/^[0-9]+$/ { printf "%.0f\n", $1 * 1048576 }'
}

# The simulated GPU has no nvidia-smi, so the call that it makes stands in for it.
smi_used() {
  if [ "$CHECK_GPU" = simgpu ]; then
    start plain nvml_memory "$uuid" | cut -d ' ' -f 2
  else
    smi --query-gpu=memory.used
  fi
}

info_agrees_with_smi() {
  find_gpu
  before=$(smi_used) ours=$(first_gpu used_bytes) after=$(smi_used)
  echo "fact: used by NVML's first call; used and reserved by its second: $(start plain nvml_memory "$uuid")"
  echo "fact: used by nvidia-smi: $after; by info: $ours"
  [ -n "$after" ] || cannot_run "nvidia-smi has no figure for this GPU"
  about "$before" "$after" 1 || cannot_run "another process is allocating on the GPU"
  about "$ours" "$after" 2
}

total_agrees_with_smi() {
  find_gpu
  : >held.txt
  # The program holds its block until the figures are in.
  # shellcheck disable=SC2094  # It says through the file when it has the block.
  {
    until grep -q holding held.txt; do sleep 0.1; done
    smi_used >device.txt
    if [ "$CHECK_GPU" = simgpu ]; then cat device.txt; else smi --query-compute-apps=used_memory; fi >processes.txt
  } | { start launcher holds_block || echo "failed instead of holding"; } >>held.txt
  rest=$(rows unexplained_bytes summary) device=$(rows device_used_bytes summary)
  echo "fact: with a block of 256 MiB, no call explains $rest, and the device has $device in use"
  echo "fact: nvidia-smi has $(cat device.txt) for the device; for processes: $(xargs <processes.txt)"
  has_memory 1 0 $((256 * mib)) || return 1
  [ -s device.txt ] || cannot_run "nvidia-smi has no figure for this GPU"
  about "$device" "$(cat device.txt)" 2 || return 1
  if [ "$rest" = null ] || [ ! -s processes.txt ]; then
    cannot_run "the device's figure is right, but NVML gives none for the process"
  fi
  while read -r theirs; do
    if about $((rest + 256 * mib)) "$theirs" 2; then return 0; fi
  done <processes.txt
  return 1
}

full_device_is_explained() {
  others=$(first_gpu used_bytes)
  case $others in null | '') others=0 ;; esac
  [ "$others" -lt $((256 * mib)) ] || cannot_run "another process uses the GPU"
  got=$(start launcher fills_device) || return 1
  blamed=$(rows others_bytes summary) rest=$(rows unexplained_bytes summary | head -n 1)
  echo "fact: it got $got bytes of $(first_gpu total_bytes); other processes are said to hold $blamed"
  [ "$(rows cause summary)" = live_blocks ] && has_memory $((got / mib / 256)) 0 "$got" || return 1
  # Without a figure for the process, its context cannot be told from other processes.
  [ "$blamed" = null ] || [ "$rest" = null ] || about "$blamed" 0 $((others / mib + 32))
}

sampling_is_cheap() {
  uuid=$(first_gpu id)
  alone=$(start plain call_times) && traced=$(start launcher call_times) || return 1
  start plain nvml_memory "$uuid" 3 &
  polled=$(start plain call_times)
  wait $!
  echo "fact: ns a call, in the best, median and worst 100 ms: alone $alone; traced $traced"
  echo "fact: and while NVML is asked every 10 ms: $polled"
  # A tenth, and a microsecond for noise.
  rows "layer allocations" summary | grep -x "in_use 21" &&
    echo "$alone $traced" | awk '{ exit $5 > 1.1 * $2 + 1000 }'
}

# unexplained MIB HANDLES: the bytes in NVML's figure for the process that no traced call explains.
unexplained() { start launcher libraries_cuda12 "$@" && rows unexplained_bytes summary | grep .; }

# remainder_stays SLACK_MIB MIB HANDLES MORE_MIB MORE_HANDLES
remainder_stays() {
  before=$(unexplained "$2" "$3") && after=$(unexplained "$4" "$5") || return 1
  echo "fact: unexplained bytes: $before, and then $after"
  if [ "$before" = null ] || [ "$after" = null ]; then
    cannot_run "NVML gives no figure for the process"
  fi
  [ "$before" -gt 0 ] && about "$before" "$after" "$1"
}

# The driver may round each handle's blocks up to a page of 2 MiB.
remainder_stays_with_cublas() {
  start plain libraries_cuda12 0 1 || cannot_run "no cuBLAS 12 or 13 that works"
  remainder_stays 32 64 1 64 17
}
