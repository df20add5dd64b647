#include "hooks/torch/python_objects.h"

#include <atomic>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "loader/real_function.h"

namespace vramtrace::shim::torch {

bool PythonObjects::Bind() {
  const PythonRuntime* python = FindPython();
  layout_ = python != nullptr ? python->layout : nullptr;
  // Without the GIL, nothing would keep other threads from changing what is being read.
  return layout_ != nullptr && !layout_->is_free_threaded && LookUp(false_, "_Py_FalseStruct") &&
         LookUp(gil_check_, "PyGILState_Check") && LookUp(gil_ensure_, "PyGILState_Ensure") &&
         LookUp(gil_release_, "PyGILState_Release") && LookUp(dict_next_, "PyDict_Next") &&
         LookUp(list_item_, "PyList_GetItem") && LookUp(tuple_item_, "PyTuple_GetItem") &&
         LookUp(get_dict_, "PyObject_GenericGetDict") &&
         LookUp(get_attribute_, "PyObject_GetAttrString") &&
         LookUp(get_utf8_, "PyUnicode_AsUTF8AndSize") && LookUp(release_, "Py_DecRef") &&
         LookUp(clear_error_, "PyErr_Clear");
}

// PyTorch is never unloaded, and so neither is its Python.
const PythonObjects* PythonObjects::Find() {
  static constinit PythonObjects objects{};
  static constinit std::atomic<int> answer = -1;
  if (answer.load(std::memory_order_acquire) < 0) {
    PythonObjects found{};
    bool is_whole = false;
    OnSideStack([&] { is_whole = found.Bind(); });
    const SlowLock lock;
    if (answer < 0) objects = found;
    answer = is_whole ? 1 : 0;
  }
  return answer.load(std::memory_order_acquire) == 1 ? &objects : nullptr;
}

Object PythonObjects::BaseOf(Object object, std::string_view name) const {
  const auto* bases = Field<Object>(Field<Object>(object, kObjectType), kTypeMro);
  if (!Has(bases, kTupleFlag)) return nullptr;
  // The last is `object`, and the one that is asked for is nearly always just before it.
  for (ssize_t i = Field<ssize_t>(bases, kStringLength) - 2; i >= 0; --i) {
    const Object base = tuple_item_(bases, i);
    if (name == Field<const char*>(base, kTypeName)) return base;
  }
  return nullptr;
}

// The object holds a reference too, so ours can go at once.
Object PythonObjects::AttributesOf(Object object) const {
  const Object dict = get_dict_(object, nullptr);
  if (dict == nullptr) clear_error_();
  release_(dict);
  return dict;
}

std::string_view PythonObjects::TextOf(Object object) const {
  if (!Has(object, kStrFlag)) return {};
  if (const std::string_view ascii = AsciiOf(*layout_, object); !ascii.empty()) return ascii;
  ssize_t size = 0;
  const char* text = get_utf8_(object, &size);
  if (text != nullptr) return {text, static_cast<size_t>(size)};
  clear_error_();
  return {};
}

Object PythonObjects::ItemOf(Object dict, std::string_view name) const {
  if (!Has(dict, kDictFlag)) return nullptr;
  Object key = nullptr;
  Object value = nullptr;
  for (ssize_t position = 0; dict_next_(dict, &position, &key, &value) != 0;) {
    if (TextOf(key) == name) return value;
  }
  return nullptr;
}

const void* PythonObjects::TensorOf(Object object) const {
  const Object base = BaseOf(object, "torch._C.TensorBase");
  if (base == nullptr) return nullptr;
  // A sharded tensor has no memory of its own, but a slot with this rank's part.
  if (TypeOf(object) == "DTensor") {
    const Object part = get_attribute_(object, "_local_tensor");
    if (part == nullptr) clear_error_();
    const void* tensor = part != nullptr && TypeOf(part) != "DTensor" ? TensorOf(part) : nullptr;
    release_(part);
    return tensor;
  }
  // Its TensorImpl comes before two lists of hooks. What precedes it depends on the release.
  const auto size = Field<ssize_t>(base, kTypeInstanceSize);
  return size == 40 || size == 48 ? Field<const void*>(object, static_cast<int>(size) - 24)
                                  : nullptr;
}

}  // namespace vramtrace::shim::torch
