// The byte offsets of the CPython fields that a stack walk reads, for 64-bit builds.
// test_python_stacks.py checks each row against that version's own view of its frames.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace vramtrace::shim {

inline constexpr int kAbsent = -1;

struct PythonLayout {
  int minor_version;

  int thread_frame;  // In PyThreadState: the current frame, or the C frame that has it.
  int cframe_frame;

  int frame_previous;
  int frame_code;
  int frame_instruction;  // An int index until 3.10, and then a pointer.
  int frame_owner;
  int frame_locals;
  int instruction_bytes;  // The bytes for each step of that index.

  int code_arguments;
  int code_bytecode;
  int code_first_traceable;
  int code_file;
  int code_name;
  int code_first_line;
  int code_line_table;

  int ascii_data;  // Where the characters begin in a compact str: an ASCII one, and any other.
  int other_data;

  // A free-threaded build has a longer header in each object, and bytecode for each thread.
  bool is_free_threaded = false;
  constexpr int past_header(int offset) const { return is_free_threaded ? offset + 16 : offset; }
};

// clang-format off
inline constexpr std::array<PythonLayout, 9> kPythonLayouts = {{
    { 9, 24, kAbsent, 24, 32, 104, kAbsent, 360, 1,       16, kAbsent, kAbsent, 104, 112, 40, 120, 48, 72},
    {10, 24, kAbsent, 24, 32,  96, kAbsent, 352, 2,       16, kAbsent, kAbsent, 104, 112, 40, 120, 48, 72},
    {11, 56, 8,       48, 32,  56, 69,       72, kAbsent, 56, 184,     168,     112, 120, 72, 136, 48, 72},
    {12, 56, 0,        8,  0,  56, 70,       72, kAbsent, 52, 192,     176,     112, 120, 68, 136, 40, 56},
    {13, 72, kAbsent,  8,  0,  56, 70,       72, kAbsent, 52, 200,     184,     112, 120, 68, 136, 40, 56},
    {14, 72, kAbsent,  8,  0,  56, 74,       80, kAbsent, 52, 208,     192,     112, 120, 68, 136, 40, 56},
    {15, 72, kAbsent,  8,  0,  56, 74,       80, kAbsent, 52, 208,     192,     112, 120, 68, 136, 40, 56},
    {14, 72, kAbsent,  8,  0,  56, 78,       80, kAbsent, 68, 232,     208,     128, 136, 84, 152, 56, 72, true},
    {15, 72, kAbsent,  8,  0,  56, 78,       80, kAbsent, 68, 232,     208,     128, 136, 84, 152, 56, 72, true},
}};
// clang-format on

// These are the same in every version above. For a free-threaded build, see past_header().
inline constexpr int kObjectType = 8;
inline constexpr int kTypeName = 24;
inline constexpr int kTypeInstanceSize = 32;
inline constexpr int kTypeDealloc = 48;
inline constexpr int kTypeMro = 344;
inline constexpr int kCellContents = 16;
inline constexpr int kStringLength = 16;  // A bytes object has its length there too.
inline constexpr int kBytesData = 32;
inline constexpr int kStringState = 32;
inline constexpr char kOwnedByGenerator = 1;
inline constexpr char kFirstNonPythonOwner = 3;

template <typename T>
T Field(const void* object, int offset) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(object) + offset);
}

inline const void* TypeOfObject(const PythonLayout& layout, const void* object) {
  return Field<const void*>(object, layout.past_header(kObjectType));
}

// The bits that say how a str stores its characters, as a build with the GIL has them.
inline uint8_t StateOfString(const PythonLayout& layout, const void* string) {
  if (!layout.is_free_threaded) return Field<uint8_t>(string, kStringState);
  return static_cast<uint8_t>(Field<uint8_t>(string, layout.past_header(kStringState) + 1) << 2);
}

// Where the bytecode that the frame runs begins, from 3.11 on.
inline intptr_t BytecodeOf(const PythonLayout& layout, const void* frame, const char* code) {
  constexpr int kCopyOfFrame = 72;
  if (!layout.is_free_threaded) return reinterpret_cast<intptr_t>(code + layout.code_bytecode);
  // Another thread may replace the table of copies, and free the old one.
  const auto* table = reinterpret_cast<const intptr_t* const*>(code + layout.code_bytecode) - 1;
  for (;;) {
    const intptr_t* copies = __atomic_load_n(table, __ATOMIC_ACQUIRE);
    const intptr_t copy =
        __atomic_load_n(copies + 1 + Field<int32_t>(frame, kCopyOfFrame), __ATOMIC_ACQUIRE);
    if (copies == __atomic_load_n(table, __ATOMIC_RELAXED)) return copy;
  }
}

inline const void* InnermostFrame(const PythonLayout& layout, const void* thread) {
  const auto* frame = Field<const void*>(thread, layout.thread_frame);
  if (layout.cframe_frame == kAbsent || frame == nullptr) return frame;
  return Field<const void*>(frame, layout.cframe_frame);
}

}  // namespace vramtrace::shim
