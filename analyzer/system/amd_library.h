// What the Monitor for AMD's GPUs asks of a library. ROCm SMI has it up to ROCm 10.0, and AMD SMI
// from then on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "system/gpu.h"

namespace vramtrace {

// A `device` is an index into Addresses(). A `kind` is kRocmVideoMemory or kRocmSystemMemory.
class AmdLibrary {
 public:
  // As Monitor::OpenAmd.
  static std::unique_ptr<AmdLibrary> OpenRocmSmi(const Path& folder);
  static std::unique_ptr<AmdLibrary> OpenAmdSmi(const Path& folder);

  virtual ~AmdLibrary() = default;

  // Each device's PCI address, which is empty if it is not known.
  virtual std::vector<std::string> Addresses() const = 0;

  virtual std::optional<uint64_t> VideoTotal(uint32_t device) const = 0;
  virtual std::optional<uint64_t> Used(uint32_t device, int kind) const = 0;
  // 0 if the library has no figure for the process.
  virtual uint64_t ProcessBytes(uint32_t device, int kind, uint32_t pid) const = 0;

  // Adds the name, the driver's version and the readings.
  virtual void AddDetails(uint32_t device, Gpu& gpu) const = 0;
};

}  // namespace vramtrace
