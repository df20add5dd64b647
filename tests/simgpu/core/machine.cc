#include "core/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace simgpu {
namespace {

size_t Variable(const char* name, size_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : fallback;
}

// As with CUDA_VISIBLE_DEVICES, the list ends at its first bad entry.
std::vector<int> ReadVisibleBoards() {
  std::vector<int> boards;
  const char* text = std::getenv("SIMGPU_VISIBLE_DEVICES");
  if (text == nullptr) {
    for (int board = 0; board < BoardCount(); ++board) boards.push_back(board);
    return boards;
  }
  for (char* end = nullptr;; text = end + (*end == ',' ? 1 : 0)) {
    const auto board = static_cast<int>(std::strtol(text, &end, 10));
    if (end == text || board < 0 || board >= BoardCount()) return boards;
    if (std::ranges::count(boards, board) > 0) return boards;
    boards.push_back(board);
  }
}

const std::vector<int>& VisibleBoards() {
  static const auto* boards = new std::vector(ReadVisibleBoards());
  return *boards;
}

}  // namespace

int BoardCount() {
  static const auto count =
      static_cast<int>(std::min<size_t>(Variable("SIMGPU_DEVICES", 2), kMaxDevices));
  return count;
}

int DeviceCount() { return static_cast<int>(VisibleBoards().size()); }
int BoardOf(int device) { return VisibleBoards().at(device); }

int DeviceOn(int board) {
  const auto found = std::ranges::find(VisibleBoards(), board);
  return found != VisibleBoards().end() ? static_cast<int>(found - VisibleBoards().begin()) : -1;
}

size_t Capacity() {
  static const size_t capacity = Variable("SIMGPU_CAPACITY", size_t{16} << 30);
  return capacity;
}

size_t ContextBytes() {
  static const size_t bytes = Variable("SIMGPU_CONTEXT_BYTES", 0);
  return bytes;
}

size_t DriverReserve() { return Variable("SIMGPU_DRIVER_RESERVE", 0); }
size_t CarveOut() { return Variable("SIMGPU_CARVE_OUT", 0); }
bool HasVirtualMemory() { return Variable("SIMGPU_VIRTUAL_MEMORY", 1) != 0; }

bool HasSlices() { return Variable("SIMGPU_MIG", 0) != 0; }

int DriverVersion() {
  static const auto version = static_cast<int>(Variable("SIMGPU_DRIVER_VERSION", 13020));
  return version;
}

std::array<unsigned char, 16> Uuid(int board) {
  std::array<unsigned char, 16> uuid{};
  for (size_t i = 0; i < uuid.size(); ++i) {
    uuid[i] = static_cast<unsigned char>(0x8d * i + 0x35 * static_cast<size_t>(board) + 0xa1);
  }
  return uuid;
}

std::array<unsigned char, 16> SliceUuid(int board, int slice) {
  return Uuid((slice + 1) * kMaxDevices + board);
}

std::string PciBusId(int board) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "0000:%02x:00.0", PciBus(board));
  return text.data();
}

}  // namespace simgpu
