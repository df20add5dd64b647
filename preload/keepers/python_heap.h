// Reads CPython's objects by their offsets. Nothing here allocates, changes a reference count or
// runs Python code. Some thread must hold the GIL on the caller's behalf.
#pragma once

#include <sys/types.h>

#include <array>
#include <span>
#include <string_view>

#include "keepers/tables.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "stacks/python_frame.h"

namespace vramtrace::shim::keepers {

// The offsets that only a walk needs. test_keepers.py checks each row by what it finds.
struct HeapLayout {
  int thread_exceptions;
  int exception_value;  // In an entry of that stack.
  int exception_previous;
  int code_local_names;
  int code_stack_size;
  int frame_globals;
  int generator_frame;
  int function_code;
  int function_closure;
  int tuple_items;
  int type_shared_keys;
};

// A str of Python's, or else a C string.
struct Name {
  explicit operator bool() const { return string != nullptr || text != nullptr; }

  Object string = nullptr;
  const char* text = nullptr;
};

class PythonHeap {
 public:
  using Visit = int (*)(Object, void*);
  using Traverse = int (*)(Object, Visit, void*);

  // Bits of a type's flags.
  static constexpr uint64_t kIsHeapType = 1 << 9;
  static constexpr uint64_t kIsTracked = 1 << 14;
  static constexpr uint64_t kIsList = 1 << 25;
  static constexpr uint64_t kIsTuple = 1 << 26;
  static constexpr uint64_t kIsStr = 1 << 28;
  static constexpr uint64_t kIsDict = 1 << 29;
  static constexpr uint64_t kIsType = uint64_t{1} << 31;

  // Looks up what it needs, so it must not run in the child. False if something is missing.
  bool Open(const PythonRuntime& python);

  static Object TypeOf(Object object) { return Field<Object>(object, kObjectType); }
  static const char* NameOfType(Object type) { return Field<const char*>(type, kTypeName); }
  static uint64_t FlagsOfType(Object type) { return Field<uint64_t>(type, 168); }
  static Traverse TraverseOfType(Object type) { return Field<Traverse>(type, 184); }
  static Object BaseOfType(Object type) { return Field<Object>(type, 256); }
  // Whether only CPython's own code would list the references of that type's objects. An
  // extension's may write as it does so, as PyO3's sets a flag, and the child can end before it has
  // undone that.
  bool IsTraversedByPython(Object type) const;
  // The type itself or its base of that name, or null.
  Object FindBase(Object type, std::string_view name) const;

  static bool Has(Object object, uint64_t flags) {
    return object != nullptr && (FlagsOfType(TypeOf(object)) & flags) != 0;
  }
  static bool Is(Object object, std::string_view type) {
    return object != nullptr && type == NameOfType(TypeOf(object));
  }
  static uint32_t ReferencesTo(Object object) { return Field<uint32_t>(object, 0); }

  std::string_view Ascii(Object string) const {
    return Has(string, kIsStr) ? AsciiOf(frames(), string) : std::string_view();
  }
  // Returns how many bytes it wrote.
  size_t Write(Name name, std::span<char> text) const;
  // Whether the str names a file that is not installed.
  bool IsUsersFile(Object file) const;

  std::span<const Object> ItemsOf(Object tuple) const;
  template <typename Function>
  void ForEachItem(Object dict, const Function& visit) const {
    Object key = nullptr;
    Object value = nullptr;
    for (ssize_t at = 0; Has(dict, kIsDict) && dict_next_(dict, &at, &key, &value) != 0;)
      visit(key, value);
  }
  Object ItemOf(Object dict, std::string_view name) const;
  Object NameIn(Object dict, Object value) const;  // Null if no str is its key.

  // Null if it has none, or keeps its attributes in itself.
  Object DictOf(Object object) const;
  // Those that are not in its dict.
  template <typename Function>
  void ForEachAttribute(Object object, const Function& visit) const {
    VisitAttributes(
        object,
        [](Name name, Object value, const void* erased) {
          (*static_cast<const Function*>(erased))(name, value);
        },
        &visit);
  }

  Object modules() const { return modules_; }
  Object FirstThread() const { return first_thread_(python_->main_interpreter()); }
  Object NextThread(Object thread) const { return next_thread_(thread); }

  // A frame here is the interpreter's own record, which is not an object from 3.11 on.
  template <typename Function>
  void ForEachFrame(Object thread, const Function& visit) const {
    for (Object frame = InnermostFrame(frames(), thread); frame != nullptr;
         frame = Field<Object>(frame, frames().frame_previous)) {
      if (CodeOf(frame) != nullptr) visit(frame);
    }
  }
  Object FrameIn(Object object) const;  // Of a frame object, a generator or a coroutine. Else null.
  Object CodeOf(Object frame) const;    // Null if the interpreter made the frame for itself.
  size_t CountLocals(Object code) const;
  Object NameOfLocal(Object code, size_t index) const;
  // Indexes from CountLocals on are of the stack of operands, where a slot may be stale.
  Object SlotOf(Object frame, size_t index) const;

  // The heads of the cycle collector's lists. Returns how many it found.
  size_t FindLists(std::span<const uintptr_t*> heads) const;

  const PythonLayout& frames() const { return *python_->layout; }
  const HeapLayout& layout() const { return *layout_; }

 private:
  void VisitAttributes(Object object, void (*visit)(Name, Object, const void*),
                       const void* argument) const;
  const Object* InlineValuesOf(Object object) const;
  int version() const { return frames().minor_version; }

  std::array<ElfModule, 96> own_modules_ = {};  // The interpreter, and its standard extensions.
  size_t own_module_count_ = 0;
  const PythonRuntime* python_ = nullptr;
  const HeapLayout* layout_ = nullptr;
  const int* collecting_flag_ = nullptr;
  Object modules_ = nullptr;
  int (*dict_next_)(Object, ssize_t*, Object*, Object*) = nullptr;
  Object (*first_thread_)(Object) = nullptr;
  Object (*next_thread_)(Object) = nullptr;
};

}  // namespace vramtrace::shim::keepers
