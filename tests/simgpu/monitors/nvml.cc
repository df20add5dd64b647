// libnvidia-ml.so.1: boards, and the memory that processes publish. NVML's header is not in the
// packages that the build uses, so its few types are declared here.
#include <strings.h>

#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "core/machine.h"
#include "core/published.h"

enum Return {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kInsufficientSize = 7,
  kVersionMismatch = 25,
};

constexpr uint64_t kValueNotAvailable = UINT64_MAX;

// Or one of its MIG slices.
struct Board {};

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct SecondMemory {
  uint32_t version;
  uint64_t total;
  uint64_t reserved;
  uint64_t free;
  uint64_t used;
};

struct Attributes {
  uint32_t multiprocessors;
  std::array<uint32_t, 7> engines;
  uint64_t mebibytes;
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

constexpr int kSlices = 2;
constexpr uint32_t kMpsServerPid = 4'999'999;

// The boards, then the first slice of each, and so on.
std::array<Board, size_t{simgpu::kMaxDevices} * (1 + kSlices)> g_boards;
std::atomic<int> g_users = 0;

int PlaceOf(const Board* board) { return static_cast<int>(board - g_boards.data()); }
int IndexOf(const Board* board) { return PlaceOf(board) % simgpu::kMaxDevices; }
int SliceOf(const Board* board) { return PlaceOf(board) / simgpu::kMaxDevices - 1; }
bool IsSlice(const Board* board) { return SliceOf(board) >= 0; }
Board* Slice(int index, int slice) {
  return &g_boards.at((slice + 1) * simgpu::kMaxDevices + index);
}

Return Check(const Board* board, const void* out) {
  if (g_users == 0) return kUninitialized;
  const bool known = board >= g_boards.data() && board < g_boards.data() + g_boards.size() &&
                     IndexOf(board) < simgpu::BoardCount();
  return known && out != nullptr ? kSuccess : kInvalidArgument;
}

// Only a privileged user may ask about all of a board that is cut into slices.
Return CheckMemoryQuery(const Board* board, const void* out) {
  if (const Return error = Check(board, out)) return error;
  return simgpu::HasSlices() && !IsSlice(board) ? kNoPermission : kSuccess;
}

std::vector<simgpu::BoardUser> UsersOf(const Board* board) {
  return SliceOf(board) <= 0 ? simgpu::UsersOf(IndexOf(board)) : std::vector<simgpu::BoardUser>();
}

uint64_t UsedBytes(const Board* board) {
  return SliceOf(board) <= 0 ? std::min(simgpu::BytesUsedOn(IndexOf(board)), simgpu::Capacity())
                             : 0;
}

std::string UuidText(const Board* board) {
  std::string text = IsSlice(board) ? "MIG" : "GPU";
  const auto uuid = IsSlice(board) ? simgpu::SliceUuid(IndexOf(board), SliceOf(board))
                                   : simgpu::Uuid(IndexOf(board));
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

// For what a slice cannot tell.
template <typename Value>
Return GiveOfWhole(const Board* board, Value* out, Value value) {
  return IsSlice(board) ? kInvalidArgument : Give(board, out, value);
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

enum class List { kOrdinary, kMpsClients };

// Under MPS, the ordinary list has only the server.
template <typename Info>
Return ListProcesses(const Board* board, unsigned* count, Info* processes,
                     List list = List::kOrdinary) {
  if (const Return error = CheckMemoryQuery(board, count)) return error;
  auto users = UsersOf(board);
  if (simgpu::ProcessesAreMpsClients() != (list == List::kMpsClients)) users.clear();
  if (simgpu::ProcessesAreMpsClients() && list == List::kOrdinary)
    users.push_back({kMpsServerPid, 0});
  if (list == List::kOrdinary) simgpu::ServeMonitorCall();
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
  for (int slice = simgpu::HasSlices() ? kSlices - 1 : -1;; --slice) {
    const Return found =
        Find(uuid, board, [&](int index) { return UuidText(Slice(index, slice)) == uuid; });
    if (found == kSuccess) *board = Slice(IndexOf(*board), slice);
    if (found != kNotFound || slice < 0) return found;
  }
}

int nvmlDeviceGetMaxMigDeviceCount(Board* board, unsigned* count) {
  return GiveOfWhole(board, count, 7U);
}

int nvmlDeviceGetMigDeviceHandleByIndex(Board* board, unsigned slice, Board** found) {
  if (!simgpu::HasSlices() || slice >= kSlices) return kNotFound;
  return GiveOfWhole(board, found, Slice(IndexOf(board), static_cast<int>(slice)));
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Board* slice, Board** board) {
  return IsSlice(slice) ? Give(slice, board, &g_boards.at(IndexOf(slice))) : kInvalidArgument;
}

int nvmlDeviceGetAttributes_v2(Board* slice, Attributes* attributes) {
  return IsSlice(slice) ? Give(slice, attributes, {42, {}, simgpu::Capacity() >> 20})
                        : kNotSupported;
}

// The domain comes with four digits or with eight.
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, Board** board) {
  return Find(id, board, [&](int index) {
    const std::string own = simgpu::PciBusId(index);
    return strcasecmp(id, own.c_str()) == 0 || strcasecmp(id, ("0000" + own).c_str()) == 0;
  });
}

int nvmlDeviceGetUUID(Board* board, char* text, unsigned length) {
  return GiveText(board, text, length, UuidText(board));
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  return GiveText(g_boards.data(), text, length, "580.65.06");
}

int nvmlDeviceGetName(Board* board, char* text, unsigned length) {
  return GiveText(board, text, length, IsSlice(board) ? "Simulated GPU MIG" : "Simulated GPU");
}

int nvmlDeviceGetPciInfo_v3(Board* board, PciInfo* pci) {
  if (const Return error = GiveOfWhole(board, pci, {})) return error;
  pci->bus = static_cast<uint32_t>(simgpu::PciBus(IndexOf(board)));
  const std::string id = simgpu::PciBusId(IndexOf(board));
  id.copy(pci->legacy_id.data(), id.size());
  ("0000" + id).copy(pci->id.data(), pci->id.size());
  return kSuccess;
}

// As an A100 has them.
int nvmlDeviceGetCudaComputeCapability(Board* board, int* major, int* minor) {
  if (const Return error = GiveOfWhole(board, major, 8)) return error;
  return Give(board, minor, 0);
}

int nvmlDeviceGetNumGpuCores(Board* board, unsigned* cores) {
  return GiveOfWhole(board, cores, 6912U);
}

// Each board reads a little higher than the one before.
int nvmlDeviceGetUtilizationRates(Board* board, std::array<int, 2>* gpu_and_memory) {
  if (simgpu::HasSlices()) return kNotSupported;
  return Give(board, gpu_and_memory, {10 + IndexOf(board), 5});
}

int nvmlDeviceGetTemperature(Board* board, int sensor, int* celsius) {
  return sensor == 0 ? GiveOfWhole(board, celsius, 40 + IndexOf(board)) : kInvalidArgument;
}

int nvmlDeviceGetPowerUsage(Board* board, int* milliwatts) {
  return GiveOfWhole(board, milliwatts, 60'500 + 1000 * IndexOf(board));
}

// This version counts the driver's reserve as used.
int nvmlDeviceGetMemoryInfo(Board* board, Memory* memory) {
  if (const Return error = CheckMemoryQuery(board, memory)) return error;
  const uint64_t used = UsedBytes(board);
  const uint64_t reserve = simgpu::DriverReserve();
  *memory = {simgpu::Capacity() + reserve, simgpu::Capacity() - used, used + reserve};
  return kSuccess;
}

int nvmlDeviceGetMemoryInfo_v2(Board* board, SecondMemory* memory) {
  if (const Return error = CheckMemoryQuery(board, memory)) return error;
  if (memory->version != (sizeof(SecondMemory) | 2U << 24)) return kVersionMismatch;
  const uint64_t used = UsedBytes(board);
  const uint64_t reserve = simgpu::DriverReserve();
  *memory = {memory->version, simgpu::Capacity() + reserve, reserve, simgpu::Capacity() - used,
             used};
  return kSuccess;
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(Board* board, unsigned* count,
                                               ProcessInfo* processes) {
  return ListProcesses(board, count, processes, List::kMpsClients);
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
