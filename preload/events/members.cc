#include "events/members.h"

#include "host/text.h"
#include "recorder/definitions.h"

namespace vramtrace::shim {
namespace {

constinit Definitions g_members(protocol::RecordKind::kMember, 18);

}  // namespace

uint32_t InternMember(uint32_t parent, std::string_view name, std::string_view type) {
  constexpr size_t kMostBytes = 256;
  name = protocol::Slice(name, 0, kMostBytes);
  type = protocol::Slice(type, 0, kMostBytes);
  Key key = Key::OfText(name);
  key.Absorb(Key::OfText(type).low);
  key.Absorb(parent);
  if (const uint32_t id = g_members.Find(key)) return id;
  const protocol::MemberHead head{parent, static_cast<uint32_t>(name.size())};
  return g_members.Define(
      key, {BytesOf(head), std::as_bytes(std::span(name)), std::as_bytes(std::span(type))});
}

[[gnu::noinline]] uint32_t InternTensorName(std::string_view pool, std::string_view name) {
  constexpr int kMostDots = 32;
  uint32_t parent = InternMember(0, {}, pool);
  for (int dots = 0; dots < kMostDots && parent != 0; ++dots) {
    const size_t dot = name.find('.');
    if (dot == std::string_view::npos) break;
    parent = InternMember(parent, protocol::Slice(name, 0, dot), pool);
    name.remove_prefix(dot + 1);
  }
  return parent != 0 ? InternMember(parent, name, {}) : 0;
}

}  // namespace vramtrace::shim
