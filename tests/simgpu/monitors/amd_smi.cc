// libamd_smi.so.27, of ROCm 10: boards, and the memory that processes publish. No package that the
// build uses has its header, so its few types are declared here.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "monitors/amd_memory.h"

enum Status { kSuccess = 0, kInvalid = 1, kNotSupported = 2, kOutOfResources = 15, kNotInit = 32 };

using Text = std::array<char, 256>;

// Each socket has one processor.
struct Socket {};
struct Processor {};

struct Version {
  uint32_t major, minor, release;
  const char* build;
};

struct Asic {
  Text market_name;
  std::array<char, 640> rest;
};

struct Driver {
  Text version, date, name;
};

struct Activity {
  uint32_t graphics, memory, multimedia;
  std::array<uint32_t, 13> reserved;
};

struct Power {
  uint64_t socket_watts;
  uint32_t current_watts, average_watts;
  std::array<uint64_t, 22> rest;
};

struct Process {
  Text name;
  uint32_t pid;
  uint64_t bytes;
  struct {
    uint64_t graphics, encoder;
    std::array<uint32_t, 12> reserved;
  } engines;
  struct {
    uint64_t gtt, cpu, vram;
    std::array<uint32_t, 10> reserved;
  } memory;
  Text container;
  uint32_t compute_units, evicted_time;
  uint64_t dma_time;
  std::array<uint32_t, 8> reserved;
};

namespace {

constexpr uint64_t kInitGpus = 2;
constexpr uint32_t kNotAvailable = 0xffff;

std::array<Socket, simgpu::kMaxDevices> g_sockets;
std::array<Processor, simgpu::kMaxDevices> g_processors;
std::atomic<int> g_users = 0;

Status Check(const void* out) {
  if (g_users == 0) return kNotInit;
  return out != nullptr ? kSuccess : kInvalid;
}

template <typename Value, typename Read>
Status GiveOf(const Processor* processor, Value* out, Read read) {
  if (const Status error = Check(out)) return error;
  const auto board = processor - g_processors.data();
  if (board < 0 || board >= simgpu::BoardCount()) return kInvalid;
  *out = read(static_cast<int>(board));
  return kSuccess;
}

// Without a list, it gives the count.
template <typename Handle>
Status GiveHandles(Handle* first, uint32_t there, uint32_t* count, Handle** handles) {
  if (const Status error = Check(count)) return error;
  *count = handles != nullptr ? std::min(*count, there) : there;
  for (uint32_t i = 0; handles != nullptr && i < *count; ++i) handles[i] = first + i;
  return kSuccess;
}

}  // namespace

extern "C" {

int amdsmi_init(uint64_t flags) {
  if ((flags & kInitGpus) == 0) return kInvalid;
  ++g_users;
  return kSuccess;
}

int amdsmi_shut_down() {
  if (g_users == 0) return kNotInit;
  --g_users;
  return kSuccess;
}

int amdsmi_get_lib_version(Version* version) {
  const char* major = std::getenv("SIMGPU_AMD_SMI_VERSION");
  *version = {static_cast<uint32_t>(std::strtoul(major != nullptr ? major : "27", nullptr, 10)), 0,
              0, "simulated"};
  return kSuccess;
}

int amdsmi_get_socket_handles(uint32_t* count, Socket** sockets) {
  return GiveHandles(g_sockets.data(), simgpu::BoardCount(), count, sockets);
}

int amdsmi_get_processor_handles(Socket* socket, uint32_t* count, Processor** processors) {
  return GiveHandles(&g_processors.at(socket - g_sockets.data()), 1, count, processors);
}

int amdsmi_get_gpu_bdf_id(Processor* processor, uint64_t* id) {
  return GiveOf(processor, id, [](int board) { return simgpu::PciBus(board) << 8; });
}

int amdsmi_get_gpu_memory_total(Processor* processor, simgpu::AmdMemory kind, uint64_t* bytes) {
  return GiveOf(processor, bytes, [kind](int) { return TotalOf(kind); });
}

int amdsmi_get_gpu_memory_usage(Processor* processor, simgpu::AmdMemory kind, uint64_t* bytes) {
  return GiveOf(processor, bytes, [kind](int board) { return UsedOf(kind, board); });
}

int amdsmi_get_gpu_asic_info(Processor* processor, Asic* asic) {
  return GiveOf(processor, asic, [](int) { return Asic{{"Simulated AMD GPU"}, {}}; });
}

int amdsmi_get_gpu_driver_info(Processor* processor, Driver* driver) {
  return GiveOf(processor, driver, [](int) { return Driver{{"6.19.4"}, {}, {"amdgpu"}}; });
}

// Each board reads a little higher than the one before.
int amdsmi_get_gpu_activity(Processor* processor, Activity* activity) {
  return GiveOf(processor, activity,
                [](uint32_t board) { return Activity{30 + board, 5, kNotAvailable, {}}; });
}

// Like an MI300, it has only the second sensor. The unit is degrees, where ROCm SMI has
// thousandths.
int amdsmi_get_temp_metric(Processor* processor, int sensor, int metric, int64_t* celsius) {
  if (sensor != 1 || metric != 0) return kNotSupported;
  return GiveOf(processor, celsius, [](int board) { return 60 + board; });
}

// Like a Radeon, it has only the average.
int amdsmi_get_power_info(Processor* processor, Power* power) {
  return GiveOf(processor, power,
                [](uint32_t board) { return Power{120 + board, kNotAvailable, 120 + board, {}}; });
}

// A list that is too short is filled, and the count is always that of all processes.
int amdsmi_get_gpu_process_list(Processor* processor, uint32_t* count, Process* processes) {
  std::vector<simgpu::BoardUser> users;
  if (const Status error = GiveOf(processor, &users, simgpu::UsersOf)) return error;
  if (!simgpu::KnowsBytesOfProcesses()) return kNotSupported;
  const uint32_t room = *count;
  *count = static_cast<uint32_t>(users.size());
  for (uint32_t i = 0; i < std::min(room, *count); ++i) {
    Process& process = processes[i] = {};
    process.pid = users[i].pid;
    const bool is_in_gtt = simgpu::HomeOfBlocks() == simgpu::AmdMemory::kGtt;
    (is_in_gtt ? process.memory.gtt : process.memory.vram) = users[i].bytes;
    // A discrete board's process has its queues in GTT.
    if (!is_in_gtt) process.memory.gtt = 2 << 20;
    process.bytes = process.memory.gtt + process.memory.vram;
  }
  return room == 0 || room >= *count ? kSuccess : kOutOfResources;
}
}
