#include "stacks/python_code.h"

#include <array>
#include <atomic>
#include <cstring>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "base/utf8.h"
#include "host/text.h"
#include "recorder/config.h"
#include "recorder/definitions.h"
#include "recorder/directories.h"
#include "stacks/stack_check.h"

namespace vramtrace::shim {
namespace {

using Dealloc = void (*)(void*);
using TextBuffer = std::array<std::byte, 4000>;

constinit Definitions g_codes(protocol::RecordKind::kCode, 15);
Dealloc g_real_dealloc = nullptr;
const void* g_watched_type = nullptr;

Key KeyOf(const void* code) { return {reinterpret_cast<uintptr_t>(code), 0}; }

// Replaces the code type's tp_dealloc, to forget a code object's id when it dies. Python reuses its
// address at once, and often the addresses of its names too.
void DeallocCode(void* code) {
  if (g_codes.Find(KeyOf(code)) != 0) {
    const KeepErrno keep_errno;
    g_codes.Forget(KeyOf(code));
  }
  g_real_dealloc(code);
}

void WatchDeallocation(void* code_type, const PythonLayout& layout) {
  if (g_watched_type == code_type) return;
  g_watched_type = code_type;
  auto* slot = reinterpret_cast<std::atomic<Dealloc>*>(static_cast<char*>(code_type) +
                                                       layout.past_header(kTypeDealloc));
  g_real_dealloc = slot->load();
  slot->store(DeallocCode);
}

// Resolves a relative file name to a path. `name` must be the start of `text`, which has room for a
// NUL after it. Names like "<string>" are not files, and stay as they are.
Bytes Located(Bytes name, TextBuffer& text) {
  static protocol::PathBuffer path;
  if (name.empty() || name[0] == std::byte{'/'} || name[0] == std::byte{'<'}) return name;
  text[name.size()] = {};
  OnSideStack([&] { LocateSource(reinterpret_cast<const char*>(text.data()), path); });
  return std::as_bytes(std::span(path.data(), std::strlen(path.data())));
}

bool IsIpythonCleanup(Bytes file, Bytes function) {
  const auto text = [](Bytes bytes) {
    return protocol::Text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  return protocol::IsAny(text(function), {"_atexit_once", "atexit_operations"}) &&
         protocol::EndsWith(text(file), "/IPython/core/interactiveshell.py");
}

}  // namespace

Bytes ReadString(const PythonLayout& layout, const void* string, std::span<std::byte> text) {
  const uint8_t state = StateOfString(layout, string);
  const int width = state >> 2 & 7;
  const bool compact = (state & 0x20) != 0;
  const bool ascii = (state & 0x40) != 0;
  // An instance of a subclass of str is not compact: it has a pointer to its characters at the
  // offset where a compact string has the characters themselves.
  const void* data =
      compact ? static_cast<const char*>(string) + (ascii ? layout.ascii_data : layout.other_data)
              : Field<const void*>(string, layout.other_data);
  const auto length =
      data == nullptr ? 0 : Field<int64_t>(string, layout.past_header(kStringLength));
  size_t size = 0;
  for (int i = 0; i < length && size + 4 < text.size(); ++i) {
    uint32_t point = Field<uint8_t>(data, i * width);
    if (width == 2) point = Field<uint16_t>(data, i * width);
    if (width == 4) point = Field<uint32_t>(data, i * width);
    // Python keeps the bytes of a file name that it could not decode as these surrogates.
    if (point >= 0xdc80 && point <= 0xdcff) {
      text[size++] = static_cast<std::byte>(point & 0xff);
    } else {
      size += WriteUtf8(point, &text[size]);
    }
  }
  return {text.data(), size};
}

uint32_t InternCode(const PythonRuntime& python, const void* code) {
  static TextBuffer file_text;
  static TextBuffer name_text;
  if (const uint32_t id = g_codes.Find(KeyOf(code))) return id;
  const SlowLock lock;
  const PythonLayout& layout = *python.layout;
  WatchDeallocation(python.code_type, layout);
  const Bytes file = ReadString(layout, Field<const void*>(code, layout.code_file), file_text);
  const Bytes name = ReadString(layout, Field<const void*>(code, layout.code_name), name_text);
  if (IsIpythonCleanup(file, name)) t_saw_ipython_cleanup = true;
  const Bytes path = Located(file, file_text);
  const protocol::CodeHead head{static_cast<uint32_t>(path.size())};
  const uint32_t id = g_codes.Define(KeyOf(code), {BytesOf(head), path, name});
  if (config().check_stacks) check::NoteCode(id, file, name);
  return id;
}

uint32_t InternPseudoCode(const char* file, const char* function) {
  const std::span file_text(file, std::strlen(file));
  const std::span function_text(function, std::strlen(function));
  Key key{reinterpret_cast<uintptr_t>(file), function_text.size()};
  for (const char c : function_text) key.Absorb(static_cast<uint8_t>(c));
  if (const uint32_t id = g_codes.Find(key)) return id;
  const protocol::CodeHead head{static_cast<uint32_t>(file_text.size())};
  return g_codes.Define(key,
                        {BytesOf(head), std::as_bytes(file_text), std::as_bytes(function_text)});
}

uint64_t CodeGeneration() { return g_codes.generation(); }

}  // namespace vramtrace::shim
