#include "hooks/late/adoption.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/intern_table.h"
#include "base/readable.h"
#include "base/slow_lock.h"
#include "events/shape_view.h"
#include "hooks/gpu/device_identity.h"
#include "hooks/late/driver_pointers.h"
#include "hooks/torch/members.h"
#include "keepers/schedule.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::late {
namespace {

using protocol::Action;
using protocol::Api;
using protocol::DeviceKind;
using protocol::Event;
using torch::Object;
using torch::PythonObjects;

// The start of c10::StorageImpl.
struct Storage {
  std::array<uint64_t, 2> vtable_and_counts;
  uint64_t data;
  const void* deleter;
  uint64_t context;
  torch::Device device;
  uint64_t bytes;
};

// It takes a TensorImpl that another thread may be destroying, since PyTorch lets go of the GIL for
// that. What it then gives may be stale.
std::optional<Storage> StorageOf(const void* tensor) {
  constexpr int kReferences = 8;
  constexpr int kStorage = 16;
  const auto is_readable = [](const void* object, size_t bytes) {
    const auto address = reinterpret_cast<uintptr_t>(object);
    return address % sizeof(void*) == 0 && IsReadable(address) &&
           IsReadable(address + bytes - sizeof(void*));
  };
  if (tensor == nullptr || !is_readable(tensor, kStorage + sizeof(void*)) ||
      Field<uint32_t>(tensor, kReferences) == 0)
    return std::nullopt;
  const auto* storage = Field<const Storage*>(tensor, kStorage);
  if (storage == nullptr || !is_readable(storage, sizeof(Storage)) || storage->data == 0)
    return std::nullopt;
  return *storage;
}

// Marks the blocks that have been adopted, and the modules that are parts of others.
constinit InternTable g_seen(20);

bool IsFirstSight(uintptr_t address) {
  const SlowLock lock;
  if (g_seen.Find({address, 0}) != 0) return false;
  g_seen.Set({address, 0}, 1);
  return true;
}

class Adopter {
 public:
  explicit Adopter(const Survey& survey) : survey_(survey) {}

  void PublishSegments() const {
    for (const OldBlock& segment : std::span(survey_.segments, survey_.segment_count)) {
      Event event = EventOf(segment, runtime());
      event.flags |= protocol::kSegment;
      if (segment.kind == OldBlock::kGraphsSegment) event.flags |= protocol::kCaptured;
      if (segment.kind == OldBlock::kMappedSegment) {
        event.memory = protocol::Memory::kPhysical;
        static constinit Notice notice;
        if (!survey_.is_rocm && !SeesExpandableSegments())
          notice.Give(
              "reserved memory stays as it was at the start: this PyTorch's expandable segments "
              "can be followed only under the launcher");
      }
      Publish(event);
      Identify(event.device_index);
    }
  }

  void PublishListedTensors() const {
    for (const OldBlock& tensor : listed()) Publish(EventOf(tensor, Api::kTorch));
    keepers::g_live_blocks += static_cast<int64_t>(listed().size());
  }

  // Lists the modules, optimizers and tensors. False if Python's objects cannot be read.
  bool FindObjects();
  void FindShapesAndUnlistedTensors() const;
  void PublishLabels() const;
  void ReleaseObjects() const { release_(objects_); }

 private:
  std::span<OldBlock> listed() const { return {survey_.tensors, survey_.tensor_count}; }
  Api runtime() const { return survey_.is_rocm ? Api::kHip : Api::kCudaRuntime; }

  Event EventOf(const OldBlock& block, Api api) const {
    return {.address = block.address,
            .bytes = block.bytes,
            .shape = static_cast<uint32_t>(block.shape),
            .device_index = static_cast<int16_t>(block.device),
            .device_kind = survey_.is_rocm ? DeviceKind::kHip : DeviceKind::kCuda,
            .api = api,
            .flags = protocol::kAdopted,
            .stream = api == Api::kTorch ? 0 : block.stream};
  }

  void Identify(int16_t device) const {
    const char* name = survey_.is_rocm ? "hipMalloc" : "cuMemAlloc_v2";
    if (void* real = AnyDefinition(name))
      gpu::IdentifyDevice({real, nullptr, *FindHook(name)}, device);
  }

  bool IsPlainTensor(Object object) const;
  Object Attribute(Object object, const char* name) const;
  uint32_t ShapeOf(Object tensor, const Storage& storage) const;
  void TakeBlock(const Storage& storage, Object tensor, bool needs_shape) const;

  // Calls `visit(tensor, storage, gradient's storage)`. Python's `.grad` is not safe to ask: it
  // would hand out a gradient that another thread is destroying.
  template <typename Visit>
  void ForEachTensor(const Visit& visit) const {
    python_->ForEachElement(objects_, [&](Object object) {
      const void* tensor = IsPlainTensor(object) ? python_->TensorOf(object) : nullptr;
      const std::optional<Storage> storage = StorageOf(tensor);
      if (!storage) return;
      const bool is_parameter = PythonObjects::TypeOf(object) == "Parameter";
      visit(object, *storage, is_parameter ? StorageOf(*gradient_of_(tensor)) : std::nullopt);
    });
  }

  const Survey& survey_;
  const PythonObjects* python_ = nullptr;
  Object objects_ = nullptr;
  ElfModule c10_;
  Object (*get_attribute_)(Object, const char*) = nullptr;
  const void* const* (*gradient_of_)(const void* tensor) = nullptr;
  Object (*tuple_item_)(Object, ssize_t) = nullptr;
  int64_t (*as_integer_)(Object) = nullptr;
  void (*release_)(Object) = nullptr;
  void (*clear_error_)() = nullptr;
};

// A subclass could run code of its own. In some releases the object outlives Python's references to
// it, and only borrows a tensor that another thread may be destroying.
bool Adopter::IsPlainTensor(Object object) const {
  constexpr ssize_t kSizeIfItCanBorrow = 48;
  constexpr int kIsBorrowed = 16;
  const std::string_view type = PythonObjects::TypeOf(object);
  const Object base = type == "Tensor" || type == "Parameter"
                          ? python_->BaseOf(object, "torch._C.TensorBase")
                          : nullptr;
  return base != nullptr && !(Field<ssize_t>(base, kTypeInstanceSize) == kSizeIfItCanBorrow &&
                              Field<bool>(object, kIsBorrowed));
}

Object Adopter::Attribute(Object object, const char* name) const {
  const Object value = get_attribute_(object, name);
  if (value == nullptr) clear_error_();
  return value;
}

// The list of all objects goes before any Python code can run. A thread that is building a tuple
// fails if anything else refers to it.
bool Adopter::FindObjects() {
  Object (*call)(Object, Object) = nullptr;
  Object (*new_list)(ssize_t) = nullptr;
  int (*append)(Object, Object) = nullptr;
  python_ = PythonObjects::Find();
  if (python_ == nullptr || !LookUp(call, "PyObject_CallObject") ||
      !LookUp(new_list, "PyList_New") || !LookUp(append, "PyList_Append") ||
      !LookUp(get_attribute_, "PyObject_GetAttrString") ||
      !LookUp(tuple_item_, "PyTuple_GetItem") || !LookUp(as_integer_, "PyLong_AsLongLong") ||
      !LookUp(release_, "Py_DecRef") || !LookUp(clear_error_, "PyErr_Clear") ||
      !LookUp(gradient_of_, "_ZNK3c1010TensorImpl4gradEv"))
    return false;
  VisitModuleAt(AnyDefinition("_ZN3c108free_cpuEPv"), [this](const ElfModule& c10) { c10_ = c10; });
  objects_ = new_list(0);
  const Object all = objects_ != nullptr ? call(survey_.get_objects, nullptr) : nullptr;
  python_->ForEachElement(all, [&](Object object) {
    if (IsPlainTensor(object) || python_->BaseOf(object, "Module") != nullptr ||
        python_->BaseOf(object, "Optimizer") != nullptr)
      append(objects_, object);
  });
  release_(all);
  clear_error_();
  if (all == nullptr) release_(objects_);
  return all != nullptr;
}

// 0 unless the tensor fills its storage.
uint32_t Adopter::ShapeOf(Object tensor, const Storage& storage) const {
  constexpr int kScalarTypeOfDtype = 16;
  const Object shape = Attribute(tensor, "shape");
  const Object dtype = Attribute(tensor, "dtype");
  const Object item_bytes = Attribute(tensor, "itemsize");
  std::array<int64_t, 16> sizes{};
  const size_t rank = shape != nullptr ? Field<size_t>(shape, kStringLength) : SIZE_MAX;
  ShapeView view{};
  uint64_t bytes = 0;
  if (rank <= sizes.size() && dtype != nullptr && item_bytes != nullptr) {
    bytes = static_cast<uint64_t>(as_integer_(item_bytes));
    view = {{storage.bytes, bytes, Field<torch::ScalarType>(dtype, kScalarTypeOfDtype),
             static_cast<uint32_t>(rank)},
            std::span(sizes).first(rank)};
    for (size_t i = 0; i < rank; ++i) {
      sizes[i] = as_integer_(tuple_item_(shape, static_cast<ssize_t>(i)));
      bytes *= static_cast<uint64_t>(sizes[i]);
    }
  }
  for (const Object value : {shape, dtype, item_bytes}) release_(value);
  clear_error_();
  const Recording recording(Recording::kIfStarted);
  return recording && bytes != 0 && bytes == storage.bytes ? view.Intern() : 0;
}

// `tensor` gives the shape, so for a gradient it is the parameter.
void Adopter::TakeBlock(const Storage& storage, Object tensor, bool needs_shape) const {
  const bool is_cpu = storage.device.type == torch::kCpu;
  if (!is_cpu && survey_.allocator == Survey::kCaching) {
    const auto block = std::ranges::lower_bound(listed(), storage.data, {}, &OldBlock::address);
    if (needs_shape && block != listed().end() && block->address == storage.data &&
        block->shape == 0 && storage.bytes <= block->bytes)
      block->shape = ShapeOf(tensor, storage);
    return;
  }

  // No free would be seen of memory that is NumPy's, pinned, or in a mapped file.
  const bool is_gpu = storage.device.type == torch::kCuda || storage.device.type == torch::kHip;
  if (storage.context != storage.data || storage.bytes == 0 ||
      !(is_cpu ? c10_.Contains(storage.deleter) : is_gpu && survey_.allocator != Survey::kUnknown))
    return;
  const uint32_t shape = needs_shape ? ShapeOf(tensor, storage) : 0;
  if ((needs_shape && shape == 0) || !IsFirstSight(storage.data)) return;
  const uint64_t device = is_cpu ? 0 : static_cast<uint8_t>(storage.device.index);
  Event event = EventOf({storage.data, storage.bytes, 0, device, OldBlock::kTensor, shape},
                        is_cpu ? Api::kTorch : runtime());
  if (is_cpu) {
    event.device_kind = DeviceKind::kCpu;
    ++keepers::g_live_blocks;
  } else if (survey_.allocator == Survey::kUncached) {
    event.flags |= protocol::kUncached;
  } else {
    event.memory = protocol::Memory::kStreamOrdered;
  }
  Publish(event);
  if (!is_cpu) Identify(event.device_index);
}

// A block of which Python has only views comes in the second round.
void Adopter::FindShapesAndUnlistedTensors() const {
  for (const bool needs_shape : {true, false})
    ForEachTensor(
        [&](Object tensor, const Storage& storage, const std::optional<Storage>& gradient) {
          TakeBlock(storage, tensor, needs_shape);
          if (gradient) TakeBlock(*gradient, tensor, needs_shape);
        });
}

void Adopter::PublishLabels() const {
  const auto is_module = [this](Object object) {
    return python_->BaseOf(object, "Module") != nullptr;
  };
  python_->ForEachElement(objects_, [&](Object object) {
    if (!is_module(object)) return;
    python_->ForEachItem(
        python_->ItemOf(python_->AttributesOf(object), "_modules"),
        [](Object /*name*/, Object part) { IsFirstSight(reinterpret_cast<uintptr_t>(part)); });
  });
  python_->ForEachElement(objects_, [&](Object object) {
    if (is_module(object) && IsFirstSight(reinterpret_cast<uintptr_t>(object)))
      torch::PublishModel(*python_, object, object);
  });
  python_->ForEachElement(objects_, [&](Object object) {
    if (python_->BaseOf(object, "Optimizer") != nullptr) torch::PublishOptimizer(*python_, object);
  });
  ForEachTensor(
      [](Object /*tensor*/, const Storage& weight, const std::optional<Storage>& gradient) {
        if (!gradient) return;
        Publish({.address = weight.data, .action = Action::kIsWeight});
        Publish({.address = gradient->data, .action = Action::kIsGradient, .object = weight.data});
      });
}

const char* WhatIsMissing(const Survey& survey, bool has_objects) {
  if (survey.allocator == Survey::kUnknown ||
      (survey.allocator != Survey::kCaching && !has_objects))
    return "tensors that were on the GPU before the start are not counted: this allocator does not "
           "list them";
  if (survey.allocator != Survey::kCaching)
    return "of the tensors that were on the GPU before the start, only those that Python has are "
           "counted: this allocator does not list them";
  return has_objects || survey.get_objects == nullptr
             ? nullptr
             : "tensors from before the start have no shapes or categories, and are counted only "
               "on the GPU: vramtrace cannot read this Python's objects";
}

}  // namespace

void Adopt(const Survey& survey) {
  const KeepErrno keep_errno;
  Adopter adopter(survey);
  adopter.PublishSegments();
  const bool has_objects = survey.get_objects != nullptr && adopter.FindObjects();
  if (has_objects) adopter.FindShapesAndUnlistedTensors();
  adopter.PublishListedTensors();
  if (has_objects) {
    adopter.PublishLabels();
    adopter.ReleaseObjects();
  }
  if (const char* missing = WhatIsMissing(survey, has_objects)) Notice().Give("%s", missing);
}

}  // namespace vramtrace::shim::late
