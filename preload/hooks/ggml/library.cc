#include "hooks/ggml/library.h"

#include <algorithm>

#include "host/text.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::ggml {
namespace {

constexpr const char* kTypeName = "ggml_backend_buft_name";
constexpr const char* kBufferName = "ggml_backend_buffer_name";
constexpr const char* kBufferSize = "ggml_backend_buffer_get_size";
constexpr const char* kBufferBase = "ggml_backend_buffer_get_base";
constexpr const char* kBufferUsage = "ggml_backend_buffer_get_usage";
constexpr const char* kIsGroup = "ggml_backend_buffer_is_multi_buffer";
constexpr const char* kTensorRoom = "ggml_backend_buffer_get_alloc_size";
constexpr const char* kFirstTensor = "ggml_get_first_tensor";
constexpr const char* kTensorName = "ggml_get_name";
constexpr const char* kTensorBytes = "ggml_nbytes";
constexpr const char* kTensorElements = "ggml_nelements";
constexpr const char* kDtypeName = "ggml_type_name";
constexpr const char* kIsQuantized = "ggml_is_quantized";
constexpr const char* kDtypeBytes = "ggml_type_size";

// The start of ggml_tensor.
struct Tensor {
  int32_t type;
  Handle buffer;
  std::array<int64_t, 4> sizes;  // Innermost first.
};

constinit bool g_is_whole = true;
constinit bool g_lacks_some = false;

void* HasAllFunctions(const char* /*question*/, const void* function) {
  for (const char* name : {kTypeName, kBufferName, kBufferSize, kBufferBase, kBufferUsage, kIsGroup,
                           kTensorRoom, kFirstTensor, kTensorName, kTensorBytes, kTensorElements,
                           kDtypeName, kIsQuantized, kDtypeBytes}) {
    if (FindOnlyBeside(name, function) == nullptr) return &g_lacks_some;
  }
  return &g_is_whole;
}

std::optional<protocol::NamedDevice> DeviceNamed(std::string_view name) {
  using protocol::DeviceKind;
  using protocol::StartsWith;
  if (StartsWith(name, "CPU") || name == "AMX") return protocol::NamedDevice{DeviceKind::kCpu};
  const bool is_hip = StartsWith(name, "ROCm");
  if (!is_hip && !StartsWith(name, "CUDA")) return std::nullopt;
  name.remove_prefix(4);
  if (name == "_Host") return protocol::NamedDevice{DeviceKind::kPinned};
  std::optional<protocol::NamedDevice> device = protocol::ParseDevice(name);
  if (device && is_hip) device->kind = DeviceKind::kHip;
  return device;
}

}  // namespace

template <typename Result, typename... Arguments>
Result Library::Ask(const char* name, Arguments... arguments) const {
  return reinterpret_cast<Result (*)(Arguments...)>(FunctionBeside(name, function_))(arguments...);
}

std::optional<Library> Library::Around(const void* function) {
  if (CachedLookup(HasAllFunctions, "has all of ggml's functions", function) == &g_is_whole)
    return Library(function);
  static constinit Notice notice;
  notice.Give(
      "this release of ggml lacks a function that vramtrace needs, so its buffers are shown whole, "
      "and only on a GPU");
  return std::nullopt;
}

std::optional<protocol::NamedDevice> Library::DeviceOf(Handle buffer_type) const {
  const char* name = Ask<const char*>(kTypeName, buffer_type);
  const std::optional<protocol::NamedDevice> device = DeviceNamed(name);
  static constinit Notice notice;
  if (!device) notice.Give("the tensors in ggml's buffers of the type %.64s are not seen", name);
  return device;
}

// ggml aborts if it is asked for the base of a buffer that has none.
std::optional<Buffer> Library::Inspect(Handle buffer) const {
  const uint64_t bytes = buffer != nullptr ? Ask<size_t>(kBufferSize, buffer) : 0;
  if (bytes == 0 || Ask<bool>(kIsGroup, buffer)) return std::nullopt;
  const std::string_view name = Ask<const char*>(kBufferName, buffer);
  const std::optional<protocol::NamedDevice> device = DeviceNamed(name);
  if (!device) return std::nullopt;
  return Buffer{*device, Ask<const void*>(kBufferBase, buffer), bytes, name == "CPU_Mapped"};
}

Usage Library::UsageOf(Handle buffer) const { return Ask<Usage>(kBufferUsage, buffer); }

std::string_view Library::NameOf(Handle tensor) const {
  return Ask<const char*>(kTensorName, tensor);
}

std::string_view Library::FirstNameIn(Handle context) const {
  const auto* const tensor = Ask<Handle>(kFirstTensor, context);
  return tensor != nullptr ? NameOf(tensor) : "";
}

uint64_t Library::BytesOf(Handle buffer, Handle tensor) const {
  return Ask<size_t>(kTensorRoom, buffer, tensor);
}

std::optional<ShapeView> Library::ShapeOf(Handle buffer, Handle tensor,
                                          std::array<int64_t, 4>& sizes) const {
  const Tensor& fields = *static_cast<const Tensor*>(tensor);
  uint64_t elements = 1;
  for (const int64_t size : fields.sizes) elements *= static_cast<uint64_t>(size);
  if (fields.buffer != buffer || elements != Ask<uint64_t>(kTensorElements, tensor)) {
    static constinit Notice notice;
    notice.Give("this ggml's tensors have an unknown layout, so they have no shapes");
    return std::nullopt;
  }
  size_t rank = sizes.size();
  while (rank > 1 && fields.sizes[rank - 1] == 1) --rank;
  std::reverse_copy(fields.sizes.begin(), fields.sizes.begin() + rank, sizes.begin());
  return ShapeView::Named(
      Ask<const char*>(kDtypeName, fields.type), {sizes.data(), rank},
      Ask<bool>(kIsQuantized, fields.type) ? 0 : Ask<size_t>(kDtypeBytes, fields.type),
      Ask<size_t>(kTensorBytes, tensor));
}

}  // namespace vramtrace::shim::ggml
