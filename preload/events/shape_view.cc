#include "events/shape_view.h"

#include "recorder/definitions.h"

namespace vramtrace::shim {
namespace {

constexpr size_t kShapeTableLog2 = 17;
static_assert((size_t{1} << kShapeTableLog2) <= protocol::kShapesKept);
constinit Definitions g_shapes(protocol::RecordKind::kShape, kShapeTableLog2);

}  // namespace

[[gnu::noinline]] uint32_t ShapeView::Intern() const {
  Key key{head.storage_bytes,
          head.item_bytes << 48 | uint64_t{head.rank} << 32 | static_cast<uint32_t>(head.dtype)};
  for (const int64_t number : numbers) key.Absorb(static_cast<uint64_t>(number));
  if (!dtype_name.empty()) key.Absorb(Key::OfText(dtype_name).low);
  if (const uint32_t id = g_shapes.Find(key)) return id;
  return g_shapes.Define(
      key, {BytesOf(head), std::as_bytes(numbers), std::as_bytes(std::span(dtype_name))});
}

}  // namespace vramtrace::shim
