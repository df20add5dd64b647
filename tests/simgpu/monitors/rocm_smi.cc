// librocm_smi64.so.1: boards, and the memory that processes publish.
#include <rocm_smi/rocm_smi.h>

#include <atomic>
#include <cstdio>
#include <map>

#include "core/machine.h"
#include "core/published.h"
#include "monitors/amd_memory.h"

namespace {

std::atomic<int> g_users = 0;

rsmi_status_t Check(const void* out) {
  if (g_users == 0) return RSMI_STATUS_INIT_ERROR;
  return out != nullptr ? RSMI_STATUS_SUCCESS : RSMI_STATUS_INVALID_ARGS;
}

template <typename Value, typename Read>
rsmi_status_t GiveOf(uint32_t board, Value* out, Read read) {
  if (const rsmi_status_t error = Check(out)) return error;
  if (board >= static_cast<uint32_t>(simgpu::BoardCount())) return RSMI_STATUS_INVALID_ARGS;
  *out = read(static_cast<int>(board));
  return RSMI_STATUS_SUCCESS;
}

std::map<uint32_t, uint64_t> BytesByBoard(uint32_t pid) {
  std::map<uint32_t, uint64_t> bytes;
  for (int board = 0; board < simgpu::BoardCount(); ++board) {
    for (const simgpu::BoardUser& user : simgpu::UsersOf(board)) {
      if (user.pid == pid) bytes[board] = user.bytes;
    }
  }
  return bytes;
}

}  // namespace

rsmi_status_t rsmi_init(uint64_t /*flags*/) {
  ++g_users;
  return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_shut_down() {
  if (g_users == 0) return RSMI_STATUS_INIT_ERROR;
  --g_users;
  return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_num_monitor_devices(uint32_t* count) {
  if (const rsmi_status_t error = Check(count)) return error;
  *count = static_cast<uint32_t>(simgpu::BoardCount());
  return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_pci_id_get(uint32_t board, uint64_t* id) {
  return GiveOf(board, id, [](int index) { return simgpu::PciBus(index) << 8; });
}

rsmi_status_t rsmi_dev_memory_total_get(uint32_t board, rsmi_memory_type_t type, uint64_t* bytes) {
  return GiveOf(board, bytes,
                [type](int) { return TotalOf(static_cast<simgpu::AmdMemory>(type)); });
}

rsmi_status_t rsmi_dev_memory_usage_get(uint32_t board, rsmi_memory_type_t type, uint64_t* bytes) {
  return GiveOf(board, bytes,
                [type](int index) { return UsedOf(static_cast<simgpu::AmdMemory>(type), index); });
}

rsmi_status_t rsmi_version_str_get(rsmi_sw_component_t /*component*/, char* text, uint32_t length) {
  if (const rsmi_status_t error = Check(text)) return error;
  std::snprintf(text, length, "6.10.5");
  return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_name_get(uint32_t /*board*/, char* text, size_t length) {
  if (const rsmi_status_t error = Check(text)) return error;
  std::snprintf(text, length, "Simulated AMD GPU");
  return RSMI_STATUS_SUCCESS;
}

// Each board reads a little higher than the one before.
rsmi_status_t rsmi_dev_busy_percent_get(uint32_t board, uint32_t* percent) {
  return GiveOf(board, percent, [](int index) { return 20 + index; });
}

// Like an MI300, it has no edge sensor.
rsmi_status_t rsmi_dev_temp_metric_get(uint32_t board, uint32_t sensor,
                                       rsmi_temperature_metric_t metric, int64_t* millidegrees) {
  if (sensor != RSMI_TEMP_TYPE_JUNCTION || metric != RSMI_TEMP_CURRENT) {
    return RSMI_STATUS_NOT_SUPPORTED;
  }
  return GiveOf(board, millidegrees, [](int index) { return 50'000 + 1000 * index; });
}

rsmi_status_t rsmi_dev_power_ave_get(uint32_t board, uint32_t /*sensor*/, uint64_t* microwatts) {
  return GiveOf(board, microwatts, [](int index) { return 90'250'000 + 1'000'000 * index; });
}

// Its one figure is the sum over all boards.
rsmi_status_t rsmi_compute_process_info_by_pid_get(uint32_t pid, rsmi_process_info_t* process) {
  if (const rsmi_status_t error = Check(process)) return error;
  if (!simgpu::KnowsBytesOfProcesses()) return RSMI_STATUS_NOT_SUPPORTED;
  const auto used = BytesByBoard(pid);
  if (used.empty()) return RSMI_STATUS_NOT_FOUND;
  *process = {};
  process->process_id = pid;
  for (const auto& [board, bytes] : used) process->vram_usage += bytes;
  return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_compute_process_gpus_get(uint32_t pid, uint32_t* boards, uint32_t* count) {
  if (const rsmi_status_t error = Check(count)) return error;
  const auto used = BytesByBoard(pid);
  if (used.empty()) return RSMI_STATUS_NOT_FOUND;
  uint32_t written = 0;
  for (const auto& [board, bytes] : used) {
    if (boards != nullptr && written == *count) return RSMI_STATUS_INSUFFICIENT_SIZE;
    if (boards != nullptr) boards[written] = board;
    ++written;
  }
  *count = written;
  return RSMI_STATUS_SUCCESS;
}
