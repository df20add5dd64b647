// libnvidia-ml.so.1: boards, and the memory that processes publish. NVML's header is not in the
// packages that the build uses, so its few types are declared here.
#include <strings.h>

#include <array>
#include <atomic>
#include <cstring>
#include <string>

#include "core/machine.h"
#include "core/published.h"

enum Return {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7,
};

constexpr uint64_t kValueNotAvailable = UINT64_MAX;

struct Board {};

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct FirstProcessInfo {
  uint32_t pid;
  uint64_t bytes;
};

// The second and third versions of the call share it.
struct ProcessInfo {
  uint32_t pid;
  uint64_t bytes;
  uint32_t gpu_instance = UINT32_MAX;
  uint32_t compute_instance = UINT32_MAX;
};

struct PciInfo {
  std::array<char, 16> legacy_id;
  uint32_t domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> id;
};

namespace {

std::array<Board, simgpu::kMaxDevices> g_boards;
std::atomic<int> g_users = 0;

int IndexOf(const Board* board) { return static_cast<int>(board - g_boards.data()); }

Return Check(const Board* board, const void* out) {
  if (g_users == 0) return kUninitialized;
  const bool known = board >= g_boards.data() && board < g_boards.data() + simgpu::BoardCount();
  return known && out != nullptr ? kSuccess : kInvalidArgument;
}

std::string UuidText(int board) {
  std::string text = "GPU";
  const auto uuid = simgpu::Uuid(board);
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {"0123456789abcdef"[uuid[i] >> 4], "0123456789abcdef"[uuid[i] & 15]};
  }
  return text;
}

template <typename Value>
Return Give(const Board* board, Value* out, Value value) {
  if (const Return error = Check(board, out)) return error;
  *out = value;
  return kSuccess;
}

Return GiveText(const Board* board, char* out, unsigned length, const std::string& text) {
  if (const Return error = Check(board, out)) return error;
  if (text.size() >= length) return kInsufficientSize;
  std::memcpy(out, text.c_str(), text.size() + 1);
  return kSuccess;
}

template <typename Predicate>
Return Find(const char* key, Board** board, Predicate matches) {
  if (g_users == 0) return kUninitialized;
  if (key == nullptr || board == nullptr) return kInvalidArgument;
  for (int index = 0; index < simgpu::BoardCount(); ++index) {
    if (!matches(index)) continue;
    *board = &g_boards.at(index);
    return kSuccess;
  }
  return kNotFound;
}

template <typename Info>
Return ListProcesses(const Board* board, unsigned* count, Info* processes) {
  if (const Return error = Check(board, count)) return error;
  const auto users = simgpu::UsersOf(IndexOf(board));
  const bool fits = users.size() <= *count;
  *count = static_cast<unsigned>(users.size());
  if (!fits) return kInsufficientSize;
  if (processes == nullptr) return users.empty() ? kSuccess : kInvalidArgument;
  for (const auto& [pid, bytes] : users) {
    *processes++ = {pid, simgpu::KnowsBytesOfProcesses() ? bytes : kValueNotAvailable};
  }
  return kSuccess;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  ++g_users;
  return kSuccess;
}

int nvmlInit() { return nvmlInit_v2(); }

int nvmlShutdown() {
  if (g_users == 0) return kUninitialized;
  --g_users;
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (g_users == 0) return kUninitialized;
  if (count == nullptr) return kInvalidArgument;
  *count = static_cast<unsigned>(simgpu::BoardCount());
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Board** board) {
  const Return found = Find("", board, [&](int other) { return other == static_cast<int>(index); });
  return found == kNotFound ? kInvalidArgument : found;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Board** board) {
  return Find(uuid, board, [&](int index) { return UuidText(index) == uuid; });
}

// The domain comes with four digits or with eight.
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, Board** board) {
  return Find(id, board, [&](int index) {
    const std::string own = simgpu::PciBusId(index);
    return strcasecmp(id, own.c_str()) == 0 || strcasecmp(id, ("0000" + own).c_str()) == 0;
  });
}

int nvmlDeviceGetUUID(Board* board, char* text, unsigned length) {
  return GiveText(board, text, length, UuidText(IndexOf(board)));
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  return GiveText(g_boards.data(), text, length, "580.65.06");
}

int nvmlDeviceGetName(Board* board, char* text, unsigned length) {
  return GiveText(board, text, length, "Simulated GPU");
}

int nvmlDeviceGetPciInfo_v3(Board* board, PciInfo* pci) {
  if (const Return error = Give(board, pci, {})) return error;
  pci->bus = static_cast<uint32_t>(simgpu::PciBus(IndexOf(board)));
  const std::string id = simgpu::PciBusId(IndexOf(board));
  id.copy(pci->legacy_id.data(), id.size());
  ("0000" + id).copy(pci->id.data(), pci->id.size());
  return kSuccess;
}

// As an A100 has them.
int nvmlDeviceGetCudaComputeCapability(Board* board, int* major, int* minor) {
  if (const Return error = Give(board, major, 8)) return error;
  return Give(board, minor, 0);
}

int nvmlDeviceGetNumGpuCores(Board* board, unsigned* cores) { return Give(board, cores, 6912U); }

// Each board reads a little higher than the one before.
int nvmlDeviceGetUtilizationRates(Board* board, std::array<int, 2>* gpu_and_memory) {
  return Give(board, gpu_and_memory, {10 + IndexOf(board), 5});
}

int nvmlDeviceGetTemperature(Board* board, int sensor, int* celsius) {
  return sensor == 0 ? Give(board, celsius, 40 + IndexOf(board)) : kInvalidArgument;
}

int nvmlDeviceGetPowerUsage(Board* board, int* milliwatts) {
  return Give(board, milliwatts, 60'500 + 1000 * IndexOf(board));
}

int nvmlDeviceGetMemoryInfo(Board* board, Memory* memory) {
  if (const Return error = Check(board, memory)) return error;
  const uint64_t used = std::min(simgpu::BytesUsedOn(IndexOf(board)), simgpu::Capacity());
  *memory = {simgpu::Capacity(), simgpu::Capacity() - used, used};
  return kSuccess;
}

int nvmlDeviceGetComputeRunningProcesses(Board* board, unsigned* count,
                                         FirstProcessInfo* processes) {
  return ListProcesses(board, count, processes);
}

int nvmlDeviceGetComputeRunningProcesses_v2(Board* board, unsigned* count, ProcessInfo* processes) {
  return ListProcesses(board, count, processes);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Board* board, unsigned* count, ProcessInfo* processes) {
  return ListProcesses(board, count, processes);
}

// The caller's structure already says that there is no fabric.
int nvmlDeviceGetGpuFabricInfoV() { return kSuccess; }

// PyTorch insists on finding these.
int nvmlDeviceGetNvLinkRemoteDeviceType() { return kNotSupported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2() { return kNotSupported; }
int nvmlSystemGetCudaDriverVersion_v2() { return kNotSupported; }
}
