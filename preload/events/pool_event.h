// Records what an allocator that is not PyTorch's does with its blocks.
#pragma once

#include <optional>
#include <string_view>

#include "events/record_event.h"
#include "host/device_name.h"

namespace vramtrace::shim {

// A free needs only the first two.
struct PoolBlock {
  std::string_view pool;
  const void* address = nullptr;
  protocol::NamedDevice device = {};
  uint64_t bytes = 0;
  const ShapeView* shape = nullptr;
  std::string_view name = {};
  std::optional<protocol::Category> category = {};
  uint32_t callers_stack = 0;  // See Details.
  uint32_t place_in_call = 0;  // kFirstOfCall, kLaterInCall or 0.
};

// `caller` is the hook's return address.
[[gnu::always_inline]] inline void RecordPoolEvent(protocol::Action action, const PoolBlock& block,
                                                   const void* caller) {
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(block.address),
                        .bytes = block.bytes,
                        .device_index = block.device.index,
                        .device_kind = block.device.kind,
                        .action = action,
                        .api = protocol::Api::kPool,
                        .context = block.place_in_call,
                        .category_plus_one = static_cast<uint8_t>(
                            block.category ? static_cast<int>(*block.category) + 1 : 0)};
  RecordEvent(event, Stacks::kPythonIfAny, caller,
              {.shape = block.shape,
               .name = block.pool,
               .tensor_name = block.name,
               .callers_stack = block.callers_stack});
}

}  // namespace vramtrace::shim
