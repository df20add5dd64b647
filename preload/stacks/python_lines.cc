#include "stacks/python_lines.h"

#include <algorithm>
#include <span>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

// Reads a code object's line table: a series of entries, each of which gives the next few
// instructions a line.
class LineTable {
 public:
  // The reader's state between two entries.
  struct Position {
    uint32_t byte;
    int32_t offset;
    int32_t line;
  };

  LineTable(const PythonLayout& layout, const void* code)
      : version_(layout.minor_version), first_line_(Field<int>(code, layout.code_first_line)) {
    const auto* table = Field<const uint8_t*>(code, layout.code_line_table);
    bytes_ = {table + layout.past_header(kBytesData),
              Field<size_t>(table, layout.past_header(kStringLength))};
  }

  size_t size() const { return bytes_.size(); }
  Position start() const { return {0, 0, first_line_}; }

  // Moves past one entry, and returns its line, or 0.
  int32_t Step(Position& at) const { return version_ >= 11 ? StepLocation(at) : StepPair(at); }

  int32_t Find(int offset, Position from) const {
    while (from.byte < size()) {
      const int32_t line = Step(from);
      if (offset < from.offset) return line;
    }
    return version_ == 9 ? from.line : 0;
  }

 private:
  uint8_t Take(Position& at) const { return at.byte < size() ? bytes_[at.byte++] : 0; }

  // An entry of Python 3.9 or 3.10: a length of bytecode, and a change of line. In 3.9 the change
  // applies only after that bytecode.
  int32_t StepPair(Position& at) const {
    at.offset += Take(at);
    const auto change = static_cast<int8_t>(Take(at));
    if (version_ == 10 && change == INT8_MIN) return 0;
    at.line += change;
    return version_ == 9 ? at.line - change : at.line;
  }

  // An entry of Python 3.11 or later. Only its first byte has the high bit set, and that byte holds
  // the entry's form and its length.
  int32_t StepLocation(Position& at) const {
    constexpr int kSameLine = 10;
    constexpr int kFirstWithNumber = 13;
    constexpr int kNoLine = 15;
    const uint8_t head = Take(at);
    const int form = head >> 3 & 15;
    at.offset += 2 * ((head & 7) + 1);
    if (form >= kFirstWithNumber && form != kNoLine) {
      at.line += TakeSignedNumber(at);
    } else if (form > kSameLine && form != kNoLine) {
      at.line += form - kSameLine;
    }
    while (at.byte < size() && bytes_[at.byte] < 0x80) ++at.byte;
    return form == kNoLine ? 0 : at.line;
  }

  // Reads a varint: six bits to a byte, low ones first. The lowest bit is the sign.
  int32_t TakeSignedNumber(Position& at) const {
    uint32_t number = 0;
    for (int shift = 0, byte = 0x40; (byte & 0x40) != 0 && shift < 32; shift += 6) {
      byte = Take(at);
      number |= static_cast<uint32_t>(byte & 0x3f) << shift;
    }
    const auto magnitude = static_cast<int32_t>(number >> 1);
    return (number & 1) != 0 ? -magnitude : magnitude;
  }

  int version_;
  int32_t first_line_;
  std::span<const uint8_t> bytes_;
};

using Position = LineTable::Position;

// A long table gets an index, with one Position for every kBytesPerPosition of its bytes.
constexpr size_t kBytesPerPosition = 256;
constexpr size_t kShortestIndexed = 4 * kBytesPerPosition;

// All indexes share one array of this size. When it is full, they are all dropped.
constexpr size_t kMostPositions = 1 << 20;
Position* g_positions = nullptr;
size_t g_positions_used = 0;
constinit InternTable g_indexes(16);  // Where a code's index begins (high half), and its length.

// The table's index, which is built on first use. Empty if there is no room for it.
std::span<const Position> IndexOf(const LineTable& table, uint32_t id) {
  const Key key{id, g_process_epoch.load(std::memory_order_relaxed)};
  if (const uint64_t known = g_indexes.Find(key)) {
    return {g_positions + (known >> 32), static_cast<uint32_t>(known)};
  }
  if (g_positions == nullptr) {
    g_positions = static_cast<Position*>(MapZeroed(kMostPositions * sizeof(Position)));
  }
  const size_t most = table.size() / kBytesPerPosition + 1;
  if (g_positions == nullptr || most > kMostPositions) return {};
  if (g_positions_used + most > kMostPositions) {
    g_indexes.Clear();
    g_positions_used = 0;
  }
  Position* index = g_positions + g_positions_used;
  size_t count = 0;
  for (Position at = table.start(); at.byte < table.size(); table.Step(at)) {
    if (at.byte >= count * kBytesPerPosition) index[count++] = at;
  }
  g_indexes.Set(key, uint64_t{g_positions_used} << 32 | count);
  g_positions_used += count;
  return {index, count};
}

}  // namespace

uint32_t LineOf(const PythonLayout& layout, const void* code, uint32_t id, int offset) {
  const LineTable table(layout, code);
  Position from = table.start();
  if (offset < 0) return static_cast<uint32_t>(std::max(from.line, 0));
  if (table.size() >= kShortestIndexed) {
    const SlowLock lock;
    const std::span<const Position> index = IndexOf(table, id);
    const auto after = std::partition_point(index.begin(), index.end(),
                                            [offset](Position at) { return at.offset <= offset; });
    if (after != index.begin()) from = after[-1];
  }
  return static_cast<uint32_t>(std::max(table.Find(offset, from), 0));
}

}  // namespace vramtrace::shim
