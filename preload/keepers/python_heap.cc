#include "keepers/python_heap.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/readable.h"
#include "host/text.h"
#include "stacks/python_code.h"
#include "stacks/python_collector.h"

namespace vramtrace::shim::keepers {
namespace {

// In the order of kPythonLayouts. A build without the GIL has none: nothing would hold it still.
// clang-format off
constexpr std::array<HeapLayout, 7> kHeapLayouts = {{
    {144, 8, 24, 72, 32, 48, 16, 16, 48, 24, 864},
    {144, 8, 24, 72, 32, 48, 16, 48, 72, 24, 872},
    {120, 0,  8, 96, 68,  8, 80, 48, 72, 24, 872},
    {104, 0,  8, 96, 64, 24, 72, 48, 72, 24, 880},
    {120, 0,  8, 96, 64, 24, 72, 48, 72, 24, 880},
    {120, 0,  8, 96, 64, 24, 72, 48, 72, 32, 880},
    {144, 0,  8, 96, 64, 24, 72, 48, 72, 32, 888},
}};
// clang-format on

constexpr int kTypeMembers = 240;
constexpr int kTypeDict = 264;
constexpr int kTypeDictOffset = 288;
constexpr uint64_t kHasInlineValues = 1 << 2;
constexpr uint64_t kHasManagedDict = 1 << 4;
constexpr int kManagedDict = -24;  // It lies before the object.

// PyMemberDef.
struct Member {
  const char* name;
  int type;
  ssize_t offset;
  int flags;
  const char* doc;
};

}  // namespace

bool PythonHeap::Open(const PythonRuntime& python) {
  Object (*get_modules)() = nullptr;
  if (python.layout == nullptr || python.layout->is_free_threaded ||
      !LookUp(get_modules, "PyImport_GetModuleDict") || !LookUp(dict_next_, "PyDict_Next") ||
      !LookUp(first_thread_, "PyInterpreterState_ThreadHead") ||
      !LookUp(next_thread_, "PyThreadState_Next"))
    return false;
  python_ = &python;
  layout_ = &kHeapLayouts[static_cast<size_t>(python.layout - kPythonLayouts.data())];
  collecting_flag_ = CollectingFlag(python);
  modules_ = get_modules();
  FindModule([this](const ElfModule& module) {
    if (module.Contains(reinterpret_cast<const void*>(dict_next_)) ||
        std::strstr(module.name(), "/lib-dynload/") != nullptr)
      own_modules_[own_module_count_++] = module;
    return own_module_count_ == own_modules_.size();
  });
  return collecting_flag_ != nullptr;
}

bool PythonHeap::IsTraversedByPython(Object type) const {
  const std::span modules = std::span(own_modules_).first(own_module_count_);
  for (; type != nullptr; type = BaseOfType(type)) {
    const auto* traverse = reinterpret_cast<const void*>(TraverseOfType(type));
    const auto has_it = [traverse](const ElfModule& module) { return module.Contains(traverse); };
    if (traverse != nullptr && std::none_of(modules.begin(), modules.end(), has_it)) return false;
  }
  return true;
}

Object PythonHeap::FindBase(Object type, std::string_view name) const {
  for (const Object base : ItemsOf(Field<Object>(type, kTypeMro))) {
    if (name == NameOfType(base)) return base;
  }
  return nullptr;
}

size_t PythonHeap::Write(Name name, std::span<char> text) const {
  if (Has(name.string, kIsStr))
    return ReadString(frames(), name.string, std::as_writable_bytes(text)).size();
  if (name.text == nullptr) return 0;
  const size_t size = strnlen(name.text, text.size());
  std::memcpy(text.data(), name.text, size);
  return size;
}

bool PythonHeap::IsUsersFile(Object file) const {
  std::array<char, 1024> text;
  const std::string_view path(text.data(), Write({file}, text));
  return !path.empty() && !protocol::StartsWith(path, "<frozen") &&
         path.find("-packages/") == std::string_view::npos &&
         path.find("/lib/python3") == std::string_view::npos &&
         path.find("/lib64/python3") == std::string_view::npos;
}

std::span<const Object> PythonHeap::ItemsOf(Object tuple) const {
  if (!Has(tuple, kIsTuple)) return {};
  return {reinterpret_cast<const Object*>(static_cast<const char*>(tuple) + layout_->tuple_items),
          Field<size_t>(tuple, kStringLength)};
}

Object PythonHeap::ItemOf(Object dict, std::string_view name) const {
  Object key = nullptr;
  Object value = nullptr;
  for (ssize_t at = 0; Has(dict, kIsDict) && dict_next_(dict, &at, &key, &value) != 0;) {
    if (Ascii(key) == name) return value;
  }
  return nullptr;
}

// IPython gives every result names such as _ and _3 too, which the user is less likely to know.
Object PythonHeap::NameIn(Object dict, Object value) const {
  Object name = nullptr;
  ForEachItem(dict, [&](Object key, Object other) {
    if (other == value && Has(key, kIsStr) && (name == nullptr || Ascii(name).starts_with('_')))
      name = key;
  });
  return name;
}

Object PythonHeap::DictOf(Object object) const {
  if (Has(object, kIsType)) return Field<Object>(object, kTypeDict);
  if (version() >= 11 && Has(object, kHasManagedDict)) {
    const auto dict = Field<uintptr_t>(object, kManagedDict);
    return dict % 2 == 0 ? reinterpret_cast<Object>(dict) : nullptr;
  }
  const auto offset = Field<ssize_t>(TypeOf(object), kTypeDictOffset);
  return offset > 0 ? Field<Object>(object, static_cast<int>(offset)) : nullptr;
}

const Object* PythonHeap::InlineValuesOf(Object object) const {
  if (version() < 11 || !Has(object, kHasManagedDict)) return nullptr;
  if (version() == 11) return Field<const Object*>(object, kManagedDict - 8);
  if (version() == 12) {
    const auto tagged = Field<uintptr_t>(object, kManagedDict);
    return tagged % 2 == 1 ? reinterpret_cast<const Object*>(tagged + 1) : nullptr;
  }
  // They follow the object, after four bytes of which the last says whether they are in use.
  const char* head =
      static_cast<const char*>(object) + Field<ssize_t>(TypeOf(object), kTypeInstanceSize);
  return Has(object, kHasInlineValues) && head[3] != 0 ? reinterpret_cast<const Object*>(head + 8)
                                                       : nullptr;
}

void PythonHeap::VisitAttributes(Object object, void (*visit)(Name, Object, const void*),
                                 const void* argument) const {
  constexpr int kObjectMember = 6;
  constexpr int kSlotMember = 16;
  for (Object type = TypeOf(object); type != nullptr; type = BaseOfType(type)) {
    for (const auto* member = Field<const Member*>(type, kTypeMembers);
         member != nullptr && member->name != nullptr; ++member) {
      if (member->type == kObjectMember || member->type == kSlotMember)
        visit({.text = member->name}, Field<Object>(object, static_cast<int>(member->offset)),
              argument);
    }
  }

  // The class has the names: pairs of a key and an unused value, after a table of indexes.
  const Object* values = InlineValuesOf(object);
  if (values == nullptr) return;
  const auto* keys = Field<const char*>(TypeOf(object), layout_->type_shared_keys);
  const auto* pairs =
      reinterpret_cast<const Object*>(keys + 32 + (size_t{1} << Field<uint8_t>(keys, 9)));
  const size_t capacity = version() >= 13 ? Field<uint8_t>(values, -8) : SIZE_MAX;
  for (size_t i = 0; i < std::min(Field<size_t>(keys, 24), capacity); ++i)
    visit({pairs[2 * i]}, values[i], argument);
}

Object PythonHeap::FrameIn(Object object) const {
  constexpr int kFrameOfObject = 24;
  if (Is(object, "frame")) return version() < 11 ? object : Field<Object>(object, kFrameOfObject);
  const bool is_suspended =
      Is(object, "generator") || Is(object, "coroutine") || Is(object, "async_generator");
  if (!is_suspended) return nullptr;
  return version() < 11 ? Field<Object>(object, layout_->generator_frame)
                        : static_cast<const char*>(object) + layout_->generator_frame;
}

Object PythonHeap::CodeOf(Object frame) const {
  if (frames().frame_owner != kAbsent &&
      Field<char>(frame, frames().frame_owner) >= kFirstNonPythonOwner)
    return nullptr;
  const auto code =
      reinterpret_cast<Object>(Field<uintptr_t>(frame, frames().frame_code) & ~uintptr_t{3});
  return code != nullptr && TypeOf(code) == python_->code_type ? code : nullptr;
}

size_t PythonHeap::CountLocals(Object code) const {
  size_t count = 0;
  while (NameOfLocal(code, count) != nullptr) ++count;
  return count;
}

// Until 3.10, the names of cells and of free variables are in tuples of their own.
Object PythonHeap::NameOfLocal(Object code, size_t index) const {
  for (const int tuple : {0, 16, 8}) {
    const std::span<const Object> names =
        ItemsOf(Field<Object>(code, layout_->code_local_names + tuple));
    if (index < names.size()) return names[index];
    if (version() >= 11) break;
    index -= names.size();
  }
  return nullptr;
}

// From 3.14 the low bits are tags, and both together mark an integer that is no object.
Object PythonHeap::SlotOf(Object frame, size_t index) const {
  const auto word =
      Field<uintptr_t>(frame, frames().frame_locals + static_cast<int>(index * sizeof(Object)));
  return word % 4 == 3 ? nullptr : reinterpret_cast<Object>(word & ~uintptr_t{3});
}

// Their number and order change between releases. A head is known by its neighbour's link back.
size_t PythonHeap::FindLists(std::span<const uintptr_t*> heads) const {
  const size_t words_before_flag = version() < 15 ? 22 : 14;
  size_t count = 0;
  const auto* end = reinterpret_cast<const uintptr_t*>(collecting_flag_);
  for (const uintptr_t* head = end - words_before_flag; head < end && count < heads.size();
       ++head) {
    const uintptr_t next = *head & ~uintptr_t{3};
    if (next % sizeof(Object) == 0 && IsReadable(next + 8) &&
        (reinterpret_cast<const uintptr_t*>(next)[1] & ~uintptr_t{3}) ==
            reinterpret_cast<uintptr_t>(head))
      heads[count++] = head;
  }
  return count;
}

}  // namespace vramtrace::shim::keepers
