// The Monitor for AMD's GPUs.
#include <absl/strings/ascii.h>

#include <algorithm>

#include "system/amd_library.h"
#include "system/monitor.h"
#include "system/monitor_abi.h"

namespace vramtrace {
namespace {

class AmdMonitor : public Monitor {
 public:
  explicit AmdMonitor(std::unique_ptr<AmdLibrary> library) : library_(std::move(library)) {
    for (const std::string& address : library_->Addresses()) {
      boards_.push_back({static_cast<uint32_t>(boards_.size()), address, ApuCapacity(address)});
    }
  }

  void Read(const std::string& device_id, int32_t pid, DeviceSample& sample) override {
    const Board* board = Find(device_id);
    if (board == nullptr) return;
    const std::optional<uint64_t> capacity = Capacity(*board);
    const std::optional<uint64_t> used = library_->Used(board->index, board->kind());
    if (!capacity || !used) return;
    sample.capacity_bytes = *capacity;
    sample.used_bytes = *used;
    if (pid != 0) {
      sample.process_bytes =
          library_->ProcessBytes(board->index, board->kind(), static_cast<uint32_t>(pid));
    }
    sample.reach = sample.process_bytes != 0 ? SampleReach::kProcess : SampleReach::kDevice;
  }

  std::vector<std::string> Ids() override { return library_->Addresses(); }

  std::optional<Gpu> Describe(const std::string& device_id) override {
    const Board* board = Find(device_id);
    if (board == nullptr) return {};
    Gpu gpu{.id = device_id, .pci_address = board->address};
    gpu.facts.total_bytes = Capacity(*board).value_or(0);
    gpu.used_bytes = library_->Used(board->index, board->kind());
    AddAmdTopology(gpu);
    library_->AddDetails(board->index, gpu);
    return gpu;
  }

 private:
  struct Board {
    int kind() const { return apu_capacity ? kRocmSystemMemory : kRocmVideoMemory; }

    uint32_t index;
    std::string address;
    std::optional<uint64_t> apu_capacity;
  };

  const Board* Find(const std::string& device_id) const {
    const std::string address = absl::AsciiStrToLower(device_id);
    const auto found = std::find_if(boards_.begin(), boards_.end(),
                                    [&](const Board& board) { return board.address == address; });
    return !address.empty() && found != boards_.end() ? &*found : nullptr;
  }

  std::optional<uint64_t> Capacity(const Board& board) const {
    return board.apu_capacity ? board.apu_capacity : library_->VideoTotal(board.index);
  }

  std::unique_ptr<AmdLibrary> library_;
  std::vector<Board> boards_;
};

}  // namespace

// ROCm SMI comes first, since it can be asked about one process without listing them all.
std::unique_ptr<Monitor> Monitor::OpenAmd(const Path& folder) {
  for (const auto open : {AmdLibrary::OpenRocmSmi, AmdLibrary::OpenAmdSmi}) {
    std::unique_ptr<AmdLibrary> library = open(folder);
    if (library && !library->Addresses().empty())
      return std::make_unique<AmdMonitor>(std::move(library));
  }
  return nullptr;
}

}  // namespace vramtrace
