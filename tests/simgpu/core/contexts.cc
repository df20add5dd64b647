#include "core/contexts.h"

#include <algorithm>
#include <array>
#include <deque>

#include "core/arrays.h"
#include "core/blocks.h"
#include "core/machine.h"
#include "core/sharing.h"
#include "core/streams.h"

namespace simgpu {
namespace {

struct StackEntry {
  Context* context;
  int generation;
};

// With no destructor, it still works while the program's own destructors run.
struct Stack {
  std::array<StackEntry, 16> entries;
  size_t depth;
};

thread_local Stack t_stack;

// The primary contexts come first.
struct Contexts : std::deque<Context> {
  Contexts() {
    for (int device = 0; device < DeviceCount(); ++device) {
      emplace_back().device = device;
      back().primary = true;
    }
  }
};

void Activate(Context& context) {
  if (!context.active.exchange(true)) CountContexts(context.device, 1);
}

void Deactivate(Context& context) {
  if (!context.active.exchange(false)) return;
  FreeIf([&](const Block& block) { return block.context == &context; });
  DestroyArraysOf(context);
  DestroyStreamsOf(context);
  DropImportsOf(context);
  CountContexts(context.device, -1);
}

}  // namespace

Context* TopContext() {
  return t_stack.depth > 0 ? t_stack.entries[t_stack.depth - 1].context : nullptr;
}

Status CurrentContext(Context** context) {
  const Stack& stack = t_stack;
  if (stack.depth == 0) return kInvalidContext;
  const auto& [top, generation] = stack.entries[stack.depth - 1];
  return top->active && top->generation == generation ? Give(context, top) : kContextIsDestroyed;
}

Context* FindContext(Handle context) {
  const auto lock = Lock();
  for (Context& known : Immortal<Contexts>()) {
    if (&known == context && (known.primary || known.active)) return &known;
  }
  return nullptr;
}

Status SetContext(Handle context) {
  if (context != nullptr && FindContext(context) == nullptr) return kInvalidContext;
  PopContext(nullptr);
  return context != nullptr ? PushContext(context) : kOk;
}

Status PushContext(Handle context) {
  Context* found = FindContext(context);
  if (found == nullptr) return kInvalidContext;
  if (t_stack.depth == t_stack.entries.size()) return kOutOfMemory;
  t_stack.entries[t_stack.depth++] = {found, found->generation};
  return kOk;
}

Status PopContext(Handle* context) {
  if (t_stack.depth == 0) return kInvalidContext;
  Give(context, TopContext());
  --t_stack.depth;
  return kOk;
}

Status CreateContext(Handle* context, int device) {
  if (context == nullptr) return kInvalidValue;
  if (!IsDevice(device)) return kInvalidDevice;
  const auto lock = Lock();
  auto& contexts = Immortal<Contexts>();
  const auto spare = std::ranges::find_if(
      contexts, [](const Context& known) { return !known.primary && !known.active; });
  Context& created = spare != contexts.end() ? *spare : contexts.emplace_back();
  created.device = device;
  created.references = 1;
  ++created.generation;
  Activate(created);
  *context = &created;
  return PushContext(&created);
}

Status DestroyContext(Handle context) {
  if (context == nullptr) return kInvalidValue;
  const auto lock = Lock();
  Context* found = FindContext(context);
  if (found == nullptr || found->primary) return kInvalidContext;
  Deactivate(*found);
  if (TopContext() == found) PopContext(nullptr);
  return kOk;
}

Context& PrimaryContext(int device) {
  const auto lock = Lock();
  return Immortal<Contexts>().at(device);
}

Status RetainPrimaryContext(Handle* context, int device) {
  if (!IsDevice(device)) return kInvalidDevice;
  if (context == nullptr) return kInvalidValue;
  const auto lock = Lock();
  Context& primary = PrimaryContext(device);
  ++primary.references;
  Activate(primary);
  return Give(context, &primary);
}

Status ReleasePrimaryContext(int device) {
  if (!IsDevice(device)) return kInvalidDevice;
  const auto lock = Lock();
  Context& primary = PrimaryContext(device);
  if (primary.references == 0) return kInvalidContext;
  if (--primary.references == 0) Deactivate(primary);
  return kOk;
}

Status ResetPrimaryContext(int device) {
  if (!IsDevice(device)) return kInvalidDevice;
  const auto lock = Lock();
  Deactivate(PrimaryContext(device));
  return kOk;
}

}  // namespace simgpu
