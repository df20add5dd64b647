// A description of one GPU and its present load, whichever vendor's library gave it.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "trace/records.h"

namespace vramtrace {

// A field that is unknown is empty or, in `facts`, 0.
struct Gpu {
  DeviceFacts facts = {};  // The index is negative if programs here cannot use it.
  std::string id = {};     // As in DeviceIdentity.
  std::string pci_address = {};
  std::optional<uint64_t> used_bytes = {};
  std::optional<uint64_t> driver_reserve_bytes = {};  // Part of the total, and not of what is used.
  std::optional<uint32_t> utilization_percent = {};
  std::optional<double> celsius = {};
  std::optional<double> watts = {};
};

// Formats an address as the kernel does: "0000:03:00.0". `location` holds the bus, the slot and the
// function, in 8, 5 and 3 bits.
inline std::string PciAddress(uint64_t domain, uint64_t location) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, location >> 8 & 0xff,
                     location >> 3 & 0x1f, location & 7);
}

// Adds an AMD GPU's capability and compute units, which its kernel driver publishes.
void AddAmdTopology(Gpu& gpu);

// How much of the system's memory an AMD APU can use. Empty for a GPU whose blocks lie in VRAM.
std::optional<uint64_t> ApuCapacity(const std::string& pci_address);

}  // namespace vramtrace
