#include "hooks/torch/members.h"

#include "base/slow_lock.h"
#include "events/members.h"
#include "recorder/recorder.h"
#include "stacks/running_module.h"

namespace vramtrace::shim::torch {
namespace {

using protocol::Action;

// These keep a model that contains itself from being walked for ever.
constexpr int kDeepestModule = 48;
constexpr size_t kMostModules = 1 << 17;
// Walking a model with more modules at each of its calls would show in the program's time.
constexpr size_t kMostModulesForEachCall = 512;
constexpr uint64_t kCallsBetweenWalks = 16;

// For each model and optimizer: its digest, and in the low byte how many calls need no walk.
constinit InternTable g_walked(12);
constinit uint64_t g_walks = 0;
constinit InternTable g_weight_members(18);

Key KeyOfWeight(const void* tensor) {
  return {reinterpret_cast<uintptr_t>(tensor), g_process_epoch.load(std::memory_order_relaxed)};
}

// What a module's dict has.
struct Contents {
  Contents(const PythonObjects& python, Object module) {
    python.ForEachItem(python.AttributesOf(module), [&](Object key, Object value) {
      const std::string_view name = python.TextOf(key);
      if (name == "_parameters") tensors[0] = value;
      if (name == "_buffers") tensors[1] = value;
      if (name == "_modules") modules = value;
    });
  }

  std::array<Object, 2> tensors = {};
  Object modules = nullptr;
};

// It changes if anything is replaced, or if another model has taken this one's address.
struct ModelDigest {
  void Add(const PythonObjects& python, Object module, int depth) {
    has_part = has_part || module == part;
    if (depth == kDeepestModule || ++modules > kMostModules) return;
    // A part that was called by itself has become a model meanwhile, and has lost its names.
    names += static_cast<uint32_t>(g_module_members.Find(KeyOfModule(module))) * (2 * modules + 1);
    key.Absorb(reinterpret_cast<uintptr_t>(module) ^ Field<uintptr_t>(module, kObjectType) << 16);
    const Contents contents(python, module);
    for (const Object tensors : contents.tensors) {
      python.ForEachItem(tensors, [&](Object name, Object tensor) {
        key.Absorb(reinterpret_cast<uintptr_t>(name) ^ reinterpret_cast<uintptr_t>(tensor) << 16);
        key.Absorb(python.BlockOfTensor(tensor));
      });
    }
    python.ForEachItem(contents.modules, [&](Object name, Object child) {
      key.Absorb(Key::OfText(python.TextOf(name)).low);
      if (python.BaseOf(child, "Module") != nullptr) Add(python, child, depth + 1);
    });
  }

  Object part;
  bool has_part = false;
  size_t modules = 0;
  Key key = {};
  uint64_t names = 0;
};

// Python is never called within a Recording, where a finalizer's frees would be lost.
void Tell(const protocol::Event& event) {
  if (event.address != 0) Publish(event);
}

// A module that is listed twice keeps its first name, as in named_modules(). Returns 0 for that.
uint32_t NameModule(Object module, uint32_t parent, std::string_view name) {
  const Recording recording(Recording::kIfStarted);
  if (!recording ||
      g_module_members.Find(KeyOfModule(module)) >> 32 == static_cast<uint32_t>(g_walks))
    return 0;
  const uint32_t id = InternMember(parent, name, PythonObjects::TypeOf(module));
  const SlowLock lock;
  g_module_members.Set(KeyOfModule(module), g_walks << 32 | id);
  return id;
}

void PublishModule(const PythonObjects& python, Object module, uint32_t parent,
                   std::string_view name, int depth) {
  const uint32_t id = depth < kDeepestModule ? NameModule(module, parent, name) : 0;
  if (id == 0) return;
  const Contents contents(python, module);
  for (const Object tensors : contents.tensors) {
    python.ForEachItem(tensors, [&](Object key, Object tensor) {
      const void* weight = python.TensorOf(tensor);
      protocol::Event event{.address = BlockOf(weight), .action = Action::kIsWeight};
      const std::string_view text = python.TextOf(key);
      const Recording recording(Recording::kIfStarted);
      if (!recording || event.address == 0) return;
      event.context = InternMember(id, text, {});
      recording.Publish(event);
      const SlowLock lock;
      if (event.context != 0) g_weight_members.Set(KeyOfWeight(weight), event.context);
    });
  }
  python.ForEachItem(contents.modules, [&](Object key, Object child) {
    if (python.BaseOf(child, "Module") != nullptr)
      PublishModule(python, child, id, python.TextOf(key), depth + 1);
  });
}

// Returns whether the digest is new. `rest` is how many calls may pass without a walk.
bool Remember(Object object, Key digest, uint64_t rest) {
  const uint64_t before = g_walked.Find(KeyOfModule(object));
  const uint64_t now = digest.low << 16 | uint64_t{1} << 8 | rest;
  if (now == before) return false;
  const Recording recording(Recording::kIfStarted);
  if (!recording) return false;
  const SlowLock lock;
  g_walked.Set(KeyOfModule(object), now);
  return now >> 8 != before >> 8;
}

bool IsResting(Object model) {
  const uint64_t known = g_walked.Find(KeyOfModule(model));
  if ((known & 0xff) == 0) return false;
  Remember(model, {0, known >> 16}, (known & 0xff) - 1);
  return true;
}

}  // namespace

bool PublishModel(const PythonObjects& python, Object model, Object part) {
  if (g_module_members.Find(KeyOfModule(part)) != 0 && IsResting(model)) return true;
  ModelDigest digest{part};
  digest.Add(python, model, 0);
  if (!digest.has_part) return false;
  const uint64_t rest = digest.modules > kMostModulesForEachCall ? kCallsBetweenWalks : 0;
  if (Remember(model, {0, digest.key.low + digest.names}, rest)) {
    ++g_walks;
    PublishModule(python, model, 0, {}, 0);
    digest = {part};
    digest.Add(python, model, 0);
    Remember(model, {0, digest.key.low + digest.names}, rest);
  }
  return true;
}

uint32_t MemberOfWeight(const void* tensor) {
  return static_cast<uint32_t>(g_weight_members.Find(KeyOfWeight(tensor)));
}

void PublishOptimizer(const PythonObjects& python, Object optimizer) {
  const Object attributes = python.AttributesOf(optimizer);
  const auto for_each_event = [&](const auto& visit) {
    python.ForEachElement(python.ItemOf(attributes, "param_groups"), [&](Object group) {
      python.ForEachElement(python.ItemOf(group, "params"), [&](Object weight) {
        visit({.address = python.BlockOfTensor(weight), .action = Action::kIsWeight});
      });
    });
    python.ForEachItem(python.ItemOf(attributes, "state"), [&](Object weight, Object state) {
      const uint64_t block = python.BlockOfTensor(weight);
      python.ForEachItem(state, [&](Object /*name*/, Object tensor) {
        visit(
            {.address = python.BlockOfTensor(tensor), .action = Action::kIsState, .object = block});
      });
    });
  };
  Key digest{reinterpret_cast<uintptr_t>(python.ItemOf(attributes, "state")), g_walks};
  for_each_event([&digest](const protocol::Event& event) { digest.Absorb(event.address); });
  if (Remember(optimizer, digest, 0)) for_each_event(Tell);
}

}  // namespace vramtrace::shim::torch
