#include "stacks/stack_check.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdlib>
#include <string_view>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::check {
namespace {

using Dump = void(int descriptor, const void* thread);

struct Comparisons {
  void Count(bool same) {
    ++compared;
    if (!same) ++different;
  }

  std::atomic<uint64_t> compared;
  std::atomic<uint64_t> different;
};

constinit Comparisons g_native{};
constinit Comparisons g_python{};

// A hash of the contents of each code object and frame, by its id.
constinit InternTable g_digests(22);
Key CodeKey(uint64_t id) { return {id, 2 * g_process_epoch}; }
Key FrameKey(uint64_t id) { return {id, 2 * g_process_epoch + 1}; }

// A traceback escapes everything but printable ASCII, so other characters are left out of the hash
// on both sides.
uint64_t CodeDigest(std::string_view file, std::string_view function) {
  Key key;
  for (const std::string_view text : {file, function}) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char next = i + 1 < text.size() ? text[i + 1] : '\0';
      if (text[i] == '\\') {
        i += next == 'x' ? 3 : next == 'u' ? 5 : next == 'U' ? 9 : 0;
      } else if (text[i] >= ' ' && text[i] <= '~') {
        key.Absorb(static_cast<uint8_t>(text[i]));
      }
    }
  }
  return key.low | 1;
}

uint64_t FrameDigest(uint64_t caller, uint64_t code, uint64_t line) {
  return Mix(Mix(caller, code), line) | 1;
}

std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view Traceback(Dump* dump, const void* thread) {
  static std::array<char, 1 << 16> text;
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return {};
  for (const int end : ends) fcntl(end, F_SETFL, O_NONBLOCK);
  dump(ends[1], thread);
  const ssize_t size = read(ends[0], text.data(), text.size());
  for (const int end : ends) close(end);
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Cuts off, and returns, what follows the last `separator`.
std::string_view TakeAfter(std::string_view& text, std::string_view separator) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return {};
  std::string_view rest = text;
  rest.remove_prefix(at + separator.size());
  text.remove_suffix(text.size() - at);
  return rest;
}

// The traceback's lines look like `  File "a.py", line 3 in main`, innermost first.
void CompareWithTraceback(uint32_t stack, uint32_t root, std::string_view text) {
  // Python gives up after 100 frames, and 3.15 also at a specialised call of a class. libc++'s
  // ends_with() would need the C++ runtime.
  const bool is_cut = std::count(text.begin(), text.end(), '\n') > 100 ||
                      text.rfind("\n  <invalid frame>\n") != std::string_view::npos;
  if (text.empty() || is_cut || g_digests.generation() != 0) return;
  uint64_t digest = g_digests.Find(FrameKey(root));
  for (std::string_view frame; !(frame = TakeAfter(text, "  File \"")).empty();) {
    const std::string_view function = TakeAfter(frame, " in ");
    const std::string_view line = TakeAfter(frame, "\", line ");
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): " in " ends the number.
    const uint64_t number = line.empty() ? 0 : std::strtoull(line.data(), nullptr, 10);
    digest = FrameDigest(digest, CodeDigest(frame, function), number);
  }
  g_python.Count(digest == g_digests.Find(FrameKey(stack)));
}

[[gnu::destructor]] void PrintComparisons() {
  if (g_native.compared + g_python.compared == 0) return;
  Warn("stacks that differ: %" PRIu64 " of %" PRIu64 " from libunwind's, %" PRIu64 " of %" PRIu64
       " from Python's",
       g_native.different.load(), g_native.compared.load(), g_python.different.load(),
       g_python.compared.load());
}

}  // namespace

void CompareNative(uint32_t cached, uint32_t unwound) { g_native.Count(cached == unwound); }

void NoteCode(uint32_t id, Bytes file, Bytes function) {
  const SlowLock lock;
  g_digests.Set(CodeKey(id), CodeDigest(AsText(file), AsText(function)));
}

void NoteFrame(uint32_t id, const protocol::Frame& frame) {
  const SlowLock lock;
  g_digests.Set(FrameKey(id), FrameDigest(g_digests.Find(FrameKey(frame.caller)),
                                          g_digests.Find(CodeKey(frame.owner)), frame.position));
}

void ComparePython(uint32_t stack, uint32_t root, const void* thread) {
  OnSideStack([&] {
    auto* dump = reinterpret_cast<Dump*>(AnyDefinition("_Py_DumpTraceback"));
    if (dump == nullptr) dump = reinterpret_cast<Dump*>(AnyDefinition("PyUnstable_DumpTraceback"));
    if (dump == nullptr) {
      static constinit Notice notice;
      return notice.Give("Python's stacks go unchecked: this Python hides its own walker");
    }
    const SlowLock lock;
    CompareWithTraceback(stack, root, Traceback(dump, thread));
  });
}

}  // namespace vramtrace::shim::check
