#include "views/summary_gpus.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "format/names.h"
#include "format/table.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kGpusShown = 8;
constexpr size_t kUsersShown = 4;
constexpr size_t kMisplacedShown = 3;

std::string FormatUsers(const GpuUsers& gpu) {
  std::vector<std::string> users;
  for (const GpuUse& use : gpu.uses) {
    if (users.size() == kUsersShown) {
      users.push_back(FormatCount(gpu.uses.size() - kUsersShown) + " more");
      break;
    }
    users.push_back(fmt::format("{} {}{}", ShortProcessLabel(use.process->info()),
                                use.most_bytes() > 0 ? FormatBytes(use.most_bytes()) : "a context",
                                use.is_foreign ? " (!)" : ""));
  }
  return fmt::format("{}", fmt::join(users, ", "));
}

std::string FormatHolding(const GpuUse& use) {
  const uint64_t context_bytes = use.most_bytes() - use.reserved_bytes;
  const std::string context =
      context_bytes > 0 ? "a context of " + FormatBytes(context_bytes) : "a context";
  if (use.account == nullptr) return context + " and nothing else";
  return fmt::format("up to {}{}", FormatBytes(use.reserved_bytes),
                     use.context != nullptr ? " and " + context : "");
}

std::string FormatThread(const GpuUse& use) {
  if (use.context == nullptr) return {};
  if (static_cast<int64_t>(use.context->thread) == use.process->info().pid)
    return ", on the main thread";
  const std::string& function = use.process->replay->sites()[use.context->site].symbol.function;
  return fmt::format(", on thread {}{}", use.context->thread,
                     function.empty() ? "" : " in " + Printable(function));
}

std::string FormatMisplacedAdvice(const GpuUse& use) {
  const bool is_python = use.process->replay->sites().saw_python();
  const auto& accounts = use.process->accounts;
  const bool has_torch = std::any_of(accounts.begin(), accounts.end(), [](const auto& entry) {
    const std::vector<Holding> holdings = entry.second->HoldingsAtPeak();
    return std::any_of(holdings.begin(), holdings.end(),
                       [](const Holding& holding) { return holding.role == Role::kTensor; });
  });
  if ((is_python && !has_torch) ||
      (use.context != nullptr && Frameworks()[use.context->framework].opens_every_gpu))
    return "hide the GPUs that it does not use, with CUDA_VISIBLE_DEVICES";
  if (is_python && use.account != nullptr)
    return "name this rank's device there; a checkpoint loads where it was saved, unless "
           "map_location is given";
  return fmt::format(
      "each thread begins on device 0: call {} in it before any other call to the GPU",
      is_python ? "torch.cuda.set_device()" : "cudaSetDevice()");
}

}  // namespace

std::string FormatGpuTable(const std::vector<GpuUsers>& gpus) {
  std::vector<const GpuUsers*> shown;
  std::set<std::pair<std::string, Device>> names;
  std::set<const ProcessAnalysis*> processes;
  size_t uses = 0;
  for (const GpuUsers& gpu : gpus) {
    shown.push_back(&gpu);
    names.emplace(gpu.host, gpu.uses.front().device);
    for (const GpuUse& use : gpu.uses) processes.insert(use.process);
    uses += gpu.uses.size();
  }
  // Where each process has a GPU to itself, the table of ranks says it all.
  if (processes.size() < 2 || (uses == gpus.size() && uses == processes.size())) return {};
  if (shown.size() > kGpusShown) {
    std::stable_sort(shown.begin(), shown.end(), [](const GpuUsers* a, const GpuUsers* b) {
      return a->uses.size() > b->uses.size();
    });
    shown.resize(kGpusShown);
  }
  const bool has_one_host = gpus.front().host == gpus.back().host;
  Rows rows = {{"up to", "host", "GPU", "held by"}};
  for (const GpuUsers* gpu : shown) {
    uint64_t bytes = 0;
    for (const GpuUse& use : gpu->uses) bytes += use.most_bytes();
    // Processes that each see one GPU all call it cuda:0.
    const std::string name = names.size() == gpus.size() ? gpu->uses.front().device.Name()
                                                         : Printable(gpu->id.substr(0, 12));
    rows.push_back(
        {FormatBytes(bytes), has_one_host ? "" : Printable(gpu->host), name, FormatUsers(*gpu)});
  }
  DropEmptyColumns(rows);
  const size_t more = gpus.size() - shown.size();
  return FormatTable(rows, 1) +
         (more > 0 ? fmt::format("  {}; --json shows them\n", FormatCount(more, "more GPU")) : "") +
         '\n';
}

// All that one line has put on the wrong GPUs shares an entry, which speaks of the worst.
std::string FormatMisplaced(const std::vector<GpuUsers>& gpus, Style style) {
  std::map<std::string, std::vector<const GpuUse*>> by_line;
  for (const GpuUsers& gpu : gpus) {
    for (const GpuUse& use : gpu.uses) {
      if (use.is_misplaced()) by_line[FormatPlace(use.site, *use.process->replay)].push_back(&use);
    }
  }
  std::string text;
  size_t shown = 0;
  for (const auto& [place, uses] : by_line) {
    if (shown++ == kMisplacedShown) return text + "  there are more; --json shows them\n";
    const GpuUse& use = **std::max_element(
        uses.begin(), uses.end(),
        [](const GpuUse* a, const GpuUse* b) { return a->reserved_bytes < b->reserved_bytes; });
    std::vector<const ProcessAnalysis*> alike;
    for (const GpuUse* one : uses) {
      if (one->device == use.device && one->is_idle == use.is_idle) alike.push_back(one->process);
    }
    const std::string who = alike.size() == 1 ? ShortProcessLabel(use.process->info()) + " holds"
                                              : ProcessesLabel(alike) + " each hold";
    const std::string title =
        fmt::format("WRONG GPU: {} {} on {}{}", who, FormatHolding(use), use.device.Name(),
                    use.is_foreign ? ", which is another rank's" : "");
    text += fmt::format("{}\n  at {}{}  {}\n", style.Alarm(title), place, FormatThread(use),
                        Printable(use.process->replay->sites()[use.site].source));
    if (uses.size() > alike.size())
      text += fmt::format("  that line also made {} on other GPUs\n",
                          FormatCount(uses.size() - alike.size(), "context"));
    text += "  " + FormatMisplacedAdvice(use) + '\n';
  }
  return text;
}

}  // namespace vramtrace
