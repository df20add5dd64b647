// Reads the objects of a model or an optimizer. It needs the GIL, runs none of the program's code,
// and keeps no reference.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "hooks/torch/abi.h"
#include "stacks/python_frame.h"

namespace vramtrace::shim::torch {

using Object = const void*;

class PythonObjects {
 public:
  // Null if this Python lacks something that is needed.
  static const PythonObjects* Find();

  bool holds_gil() const { return gil_check_() != 0; }
  int TakeGil() const { return gil_ensure_(); }
  void ReleaseGil(int state) const { gil_release_(state); }

  static std::string_view TypeOf(Object object) {
    return Field<const char*>(Field<Object>(object, kObjectType), kTypeName);
  }
  // Its class or base of that name, or null.
  Object BaseOf(Object object, std::string_view name) const;
  bool IsFalse(Object object) const { return object == false_; }

  // Its instance's dict. The object must have one.
  Object AttributesOf(Object object) const;
  // Empty unless the object is a str.
  std::string_view TextOf(Object object) const;
  // A tensor's TensorImpl, or null for any other object.
  const void* TensorOf(Object object) const;
  uint64_t BlockOfTensor(Object object) const { return BlockOf(TensorOf(object)); }

  // These take null or any object, and do nothing unless it is a dict, a list or a tuple.
  template <typename Visit>
  void ForEachItem(Object dict, const Visit& visit) const {
    if (!Has(dict, kDictFlag)) return;
    Object key = nullptr;
    Object value = nullptr;
    for (ssize_t position = 0; dict_next_(dict, &position, &key, &value) != 0;) visit(key, value);
  }
  template <typename Visit>
  void ForEachElement(Object list, const Visit& visit) const {
    if (!Has(list, kListFlag)) return;
    for (ssize_t i = 0; i < Field<ssize_t>(list, kStringLength); ++i) visit(list_item_(list, i));
  }
  Object FirstOfTuple(Object tuple) const {
    return Has(tuple, kTupleFlag) && Field<ssize_t>(tuple, kStringLength) > 0
               ? tuple_item_(tuple, 0)
               : nullptr;
  }
  Object ItemOf(Object dict, std::string_view name) const;

 private:
  // Bits of a type's flags.
  static constexpr uint64_t kListFlag = 1 << 25;
  static constexpr uint64_t kTupleFlag = 1 << 26;
  static constexpr uint64_t kStrFlag = 1 << 28;
  static constexpr uint64_t kDictFlag = 1 << 29;
  static constexpr int kTypeFlags = 168;

  static bool Has(Object object, uint64_t flag) {
    return object != nullptr &&
           (Field<uint64_t>(Field<Object>(object, kObjectType), kTypeFlags) & flag) != 0;
  }

  bool Bind();

  const PythonLayout* layout_;
  Object false_;
  int (*gil_check_)();
  int (*gil_ensure_)();
  void (*gil_release_)(int);
  int (*dict_next_)(Object, ssize_t*, Object*, Object*);
  Object (*list_item_)(Object, ssize_t);
  Object (*tuple_item_)(Object, ssize_t);
  Object (*get_dict_)(Object, void*);
  Object (*get_attribute_)(Object, const char*);
  const char* (*get_utf8_)(Object, ssize_t*);
  void (*release_)(Object);
  void (*clear_error_)();
};

}  // namespace vramtrace::shim::torch
