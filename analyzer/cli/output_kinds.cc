#include "cli/output_kinds.h"

#include <fnmatch.h>

#include <array>
#include <string>

#include "host/text.h"

namespace vramtrace {
namespace {

using namespace std::string_view_literals;
using protocol::Has;
using Head = std::string_view;

bool FirstLineIsLike(Head head, const char* pattern) {
  constexpr size_t kEnough = 200;
  const std::string line(head.substr(0, std::min(head.find('\n'), kEnough)));
  return fnmatch(pattern, line.c_str(), 0) == 0;
}

bool IsPageWith(Head head, Head data) {
  return head.starts_with("<!doctype html>") && Has(head, "<title>vramtrace</title>") &&
         Has(head, data);
}

constexpr auto kOutputKinds = std::to_array<OutputKind>({
    {"report", "a report", [](Head head) { return IsPageWith(head, R"(json">{"folder":)"); }},
    {"diff --html", "a diff as HTML",
     [](Head head) { return IsPageWith(head, R"(json">{"notes":)"); }},
    {"diff --markdown", "a diff as Markdown",
     [](Head head) { return FirstLineIsLike(head, "### vramtrace: *  peak * -> *"); }},
    {"diff --json", "a diff as JSON",
     [](Head head) {
       return head.starts_with('{') && Has(head.substr(0, 20), "\"complete\"") &&
              Has(head, "\"device_before\"");
     }},
    {"diff", "a diff as text",
     [](Head head) { return FirstLineIsLike(head, "[a-z]*  peak *B -> *B (*)"); }},
    {"csv", "a CSV export",
     [](Head head) { return head.starts_with("pid,rank,time_us,event,device,address,bytes,"); }},
    {"folded", "an export of folded stacks",
     [](Head head) { return FirstLineIsLike(head, "[a-z]* (*pid [0-9]*[0-9)][); ]*"); }},
    // Its first packet describes the track of a process.
    {"perfetto", "an export for Perfetto",
     [](Head head) {
       return head.starts_with('\n') && Has(head.substr(0, 6), "\xe2\x03") &&
              protocol::HasAny(head.substr(0, 16), {"pid ", "rank "});
     }},
    {"pprof", "an export for pprof",
     [](Head head) { return head.starts_with("2\0"sv) && Has(head.substr(0, 256), "vramtrace"); }},
    {"torch", "an export for PyTorch's viewer",
     [](Head head) { return head.starts_with("\x80\x02}X\x08\0\0\0segmentsr"sv); }},
});

}  // namespace

const OutputKind* FindOutputKind(std::string_view name) {
  for (const OutputKind& kind : kOutputKinds) {
    if (kind.name == name) return &kind;
  }
  return nullptr;
}

}  // namespace vramtrace
