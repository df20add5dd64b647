// Asks ggml about its buffers and tensors. A process may hold several copies of it, so each
// question goes to the one that serves the hooked call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "events/shape_view.h"
#include "host/device_name.h"

namespace vramtrace::shim::ggml {

using Handle = const void*;

enum Usage : int { kAny = 0, kWeights = 1, kCompute = 2 };

// A buffer whose addresses are real ones.
struct Buffer {
  protocol::NamedDevice device;
  const void* base;
  uint64_t bytes;
  bool is_mapped;  // It lies in memory that the program has mapped.
};

class Library {
 public:
  // Empty, after a notice, if it lacks a function that is needed. `function` is any of its own.
  static std::optional<Library> Around(const void* function);

  // These two are empty for a back end such as Vulkan, and for a buffer that only groups others.
  std::optional<protocol::NamedDevice> DeviceOf(Handle buffer_type) const;
  std::optional<Buffer> Inspect(Handle buffer) const;

  Usage UsageOf(Handle buffer) const;
  std::string_view NameOf(Handle tensor) const;
  std::string_view FirstNameIn(Handle context) const;
  uint64_t BytesOf(Handle buffer, Handle tensor) const;  // With the back end's padding.
  // The sizes are put in `sizes`, outermost first. Empty if the tensor has another layout.
  std::optional<ShapeView> ShapeOf(Handle buffer, Handle tensor,
                                   std::array<int64_t, 4>& sizes) const;

 private:
  explicit Library(const void* function) : function_(function) {}

  template <typename Result, typename... Arguments>
  Result Ask(const char* name, Arguments... arguments) const;

  const void* function_;
};

}  // namespace vramtrace::shim::ggml
