// The functions of Python's stable interface that CuPy's hooks call. All need the GIL.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace vramtrace::shim::cupy {

using Object = void*;

struct PythonApi {
  // Whether all were found. It needs the side stack.
  bool Bind();

  // The attribute of a module that has been imported, or null. The module keeps it alive.
  Object Global(const char* module, const char* name) const;

  Object none;
  Object true_value;
  int (*holds_gil)();
  void (*retain)(Object);
  void (*release)(Object);
  Object (*error)();
  void (*clear_error)();
  void (*handled_exception)(Object* type, Object* value, Object* traceback);
  Object (*modules)();
  Object (*new_module)(const char*);
  Object (*dict_of_module)(Object);
  int (*add_functions)(Object module, const void* definitions);
  Object (*new_dict)();
  Object (*item)(Object dict, const char* key);
  int (*set_item)(Object dict, const char* key, Object value);
  int (*merge)(Object dict, Object other, int replaces);
  ssize_t (*length)(Object);
  Object (*tuple_item)(Object, ssize_t);
  Object (*attribute)(Object, Object name);
  Object (*intern)(const char*);
  int (*compare_text)(Object, Object);
  uint64_t (*as_unsigned)(Object);
  void* (*open_capsule)(Object, const char* name);
};

inline constinit PythonApi g_python{};

// Owns one reference, or none.
class Reference {
 public:
  explicit Reference(Object object) : object_(object) {}
  ~Reference() { g_python.release(object_); }
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;

  Object get() const { return object_; }

 private:
  Object object_;
};

}  // namespace vramtrace::shim::cupy
