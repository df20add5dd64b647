#include "hooks/cupy/arrays.h"

#include <cstring>
#include <utility>

#include "loader/elf_module.h"
#include "stacks/python_runtime.h"

namespace vramtrace::shim::cupy {
namespace {

// Offsets in a type object.
constexpr int kTypeDescriptorGet = 272;
constexpr int kTypeNew = 312;

// The GIL guards all of this. A thread's slot holds no reference, and is cleared when its array
// dies, on whichever thread that is. Threads that share a slot can cost each other a shape.
struct NewArray {
  Object array;
  const void* thread;
};
constinit std::array<NewArray, 16> g_new_arrays = {};
constinit size_t g_threads = 0;
constinit thread_local NewArray* t_slot = nullptr;

Object (*g_real_new)(Object, Object, Object) = nullptr;
void (*g_real_dealloc)(Object) = nullptr;

// Of the compiled class, so that no code of a subclass runs.
constinit Object g_shape_getter = nullptr;
constinit Object g_dtype_getter = nullptr;
constinit Object g_data_getter = nullptr;
constinit Object g_item_size_name = nullptr;
constinit Object g_scalar_type_name = nullptr;

Object NewArrayOf(Object type, Object arguments, Object keywords) {
  Object array = g_real_new(type, arguments, keywords);
  if (t_slot == nullptr) t_slot = &g_new_arrays[g_threads++ % g_new_arrays.size()];
  *t_slot = {array, &t_slot};
  return array;
}

void DeallocArray(Object array) {
  for (NewArray& slot : g_new_arrays) {
    if (slot.array == array) slot.array = nullptr;
  }
  g_real_dealloc(array);
}

using Get = Object(Object descriptor, Object object, Object type);

Get* GetterOf(Object descriptor) {
  return Field<Get*>(Field<Object>(descriptor, kObjectType), kTypeDescriptorGet);
}

Object Read(Object descriptor, Object array) {
  return GetterOf(descriptor)(descriptor, array, Field<Object>(array, kObjectType));
}

Object FindGetter(Object type, const char* name) {
  const Reference text(g_python.intern(name));
  Object descriptor = text.get() != nullptr ? g_python.attribute(type, text.get()) : nullptr;
  return descriptor != nullptr && GetterOf(descriptor) != nullptr ? descriptor : nullptr;
}

std::optional<ShapeView> ReadShape(Object array, uint64_t bytes, Sizes& sizes) {
  if (Reference(Read(g_data_getter, array)).get() != g_python.none) return std::nullopt;
  const Reference dtype(Read(g_dtype_getter, array));
  if (dtype.get() == nullptr || dtype.get() == g_python.none) return std::nullopt;
  const Reference shape(Read(g_shape_getter, array));
  if (shape.get() == nullptr) return std::nullopt;
  const Reference item_size(g_python.attribute(dtype.get(), g_item_size_name));
  if (item_size.get() == nullptr) return std::nullopt;
  const Reference scalar_type(g_python.attribute(dtype.get(), g_scalar_type_name));
  if (scalar_type.get() == nullptr) return std::nullopt;

  const auto rank = static_cast<size_t>(g_python.length(shape.get()));
  if (rank > sizes.size()) return std::nullopt;
  const uint64_t item_bytes = g_python.as_unsigned(item_size.get());
  uint64_t storage = item_bytes;
  for (size_t i = 0; i < rank; ++i) {
    Object size = g_python.tuple_item(shape.get(), static_cast<ssize_t>(i));
    if (size == nullptr) return std::nullopt;
    sizes[i] = static_cast<int64_t>(g_python.as_unsigned(size));
    storage *= static_cast<uint64_t>(sizes[i]);
  }
  if (storage != bytes) return std::nullopt;
  // As in "numpy.float32". The array keeps that type alive.
  const char* name = Field<const char*>(scalar_type.get(), kTypeName);
  const char* dot = std::strrchr(name, '.');
  return ShapeView::Named(dot != nullptr ? dot + 1 : name, {sizes.data(), rank}, item_bytes, bytes);
}

}  // namespace

// Without the GIL, an array could die on another thread while it is being read.
bool WatchArrays(Object type) {
  const PythonRuntime* python = FindPython();
  if (python == nullptr || python->layout == nullptr || python->layout->is_free_threaded)
    return false;
  g_shape_getter = FindGetter(type, "shape");
  g_dtype_getter = FindGetter(type, "dtype");
  g_data_getter = FindGetter(type, "data");
  g_item_size_name = g_python.intern("itemsize");
  g_scalar_type_name = g_python.intern("type");
  if (g_python.error() != nullptr || g_shape_getter == nullptr || g_dtype_getter == nullptr ||
      g_data_getter == nullptr)
    return false;

  auto& new_slot = *reinterpret_cast<decltype(&g_real_new)>(static_cast<char*>(type) + kTypeNew);
  auto& dealloc_slot =
      *reinterpret_cast<decltype(&g_real_dealloc)>(static_cast<char*>(type) + kTypeDealloc);
  bool are_its_own = false;
  VisitModuleAt(reinterpret_cast<void*>(new_slot), [&](const ElfModule& module) {
    are_its_own = std::strstr(module.name(), "/cupy/") != nullptr &&
                  module.Contains(reinterpret_cast<void*>(dealloc_slot));
  });
  if (!are_its_own) return false;
  g_real_dealloc = std::exchange(dealloc_slot, DeallocArray);
  g_real_new = std::exchange(new_slot, NewArrayOf);
  return true;
}

std::optional<ShapeView> ShapeOfNewArray(uint64_t bytes, Sizes& sizes) {
  if (t_slot == nullptr || t_slot->thread != &t_slot || t_slot->array == nullptr)
    return std::nullopt;
  // Reading it can start a collection, which must not free it.
  g_python.retain(t_slot->array);
  const Reference array(t_slot->array);
  std::optional<ShapeView> shape = ReadShape(array.get(), bytes, sizes);
  if (!shape) g_python.clear_error();
  return shape;
}

}  // namespace vramtrace::shim::cupy
