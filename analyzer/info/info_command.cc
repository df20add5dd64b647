#include "info/info_command.h"

#include <absl/strings/str_join.h>

#include <cstdio>

#include "format/json.h"
#include "format/table.h"
#include "format/text.h"
#include "info/trials.h"
#include "system/machine.h"

namespace vramtrace {
namespace {

using json::Json;
using json::OrNull;

struct Backend {
  const char* key;
  const char* name;
};

const DeviceFacts* FirstUsable(const Machine& machine) {
  const bool has_one = !machine.gpus.empty() && machine.gpus.front().facts.index >= 0;
  return has_one ? &machine.gpus.front().facts : nullptr;
}

Backend BackendOf(const DeviceFacts* gpu) {
  if (gpu == nullptr) return {"cpu", "CPU"};
  if (gpu->kind == DeviceKind::kCuda) return {"cuda", "CUDA"};
  return gpu->kind == DeviceKind::kHip ? Backend{"rocm", "ROCm"} : Backend{"metal", "Metal"};
}

std::string DeviceName(const DeviceFacts& gpu) {
  return gpu.index >= 0 ? Device{gpu.kind, gpu.index}.Name() : "";
}

std::string Join(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return Printable(absl::StrJoin(parts, std::string(separator)));
}

template <typename Value>
std::string Figure(const std::optional<Value>& value, std::string_view unit) {
  return value ? fmt::format("{:.0f}{}", static_cast<double>(*value), unit) : "";
}

std::string FormatGpus(const Machine& machine) {
  if (machine.gpus.empty()) return "";
  Rows rows = {{"GPU", "name", "capability", "multiprocessors", "used", "driver's", "total", "busy",
                "temp", "power"}};
  for (const Gpu& gpu : machine.gpus) {
    const DeviceFacts& facts = gpu.facts;
    rows.push_back(
        {facts.index >= 0 ? DeviceName(facts) : "hidden", Printable(facts.name), facts.capability,
         facts.multiprocessors != 0 ? FormatCount(facts.multiprocessors) : "",
         gpu.used_bytes ? FormatBytes(*gpu.used_bytes) : "",
         gpu.driver_reserve_bytes ? FormatBytes(*gpu.driver_reserve_bytes) : "",
         facts.total_bytes != 0 ? FormatBytes(facts.total_bytes) : "",
         Figure(gpu.utilization_percent, "%"), Figure(gpu.celsius, " C"), Figure(gpu.watts, " W")});
  }
  DropEmptyColumns(rows);
  return '\n' + FormatTable(rows, 0);
}

std::string FormatUnusableGpus(const Machine& machine) {
  Rows rows;
  for (const UnusableGpu& gpu : machine.unusable_gpus) {
    rows.push_back({gpu.pci_address, Printable(gpu.name), Printable(gpu.reason)});
  }
  return rows.empty() ? "" : "\nPresent, but without a working driver:\n" + FormatTable(rows, 0);
}

Json GpuJson(const Gpu& gpu) {
  const Json identity = {{"device", OrNull(DeviceName(gpu.facts))},
                         {"backend", BackendOf(&gpu.facts).key},
                         {"id", OrNull(gpu.id)},
                         {"pci_address", OrNull(gpu.pci_address)}};
  const Json readings = {{"used_bytes", OrNull(gpu.used_bytes)},
                         {"driver_reserve_bytes", OrNull(gpu.driver_reserve_bytes)},
                         {"utilization_percent", OrNull(gpu.utilization_percent)},
                         {"temperature_celsius", OrNull(gpu.celsius)},
                         {"power_watts", OrNull(gpu.watts)}};
  return json::With(json::With(identity, json::Facts(gpu.facts)), readings);
}

Json TrialJson(const Trial& trial, const Json& more) {
  return json::With({{"works", OrNull(trial.works)}, {"problem", OrNull(trial.problem)}}, more);
}

std::string FormatMachine(const Machine& machine) {
  const DeviceFacts* gpu = FirstUsable(machine);
  std::string backend = Join({BackendOf(gpu).name, machine.api_version}, " ");
  if (gpu == nullptr) {
    const bool has_any = !machine.gpus.empty() || !machine.unusable_gpus.empty();
    backend += has_any ? ": no GPU can be used" : ": no GPU was found";
  } else if (!gpu->driver_version.empty()) {
    backend += ", driver " + Printable(gpu->driver_version);
  }
  std::string text = "vramtrace " VRAMTRACE_VERSION "\n";
  text += FormatTable({{"OS", Join({machine.os, machine.kernel, machine.libc}, ", ")},
                       {"Host memory", fmt::format("{}, of which {} is available",
                                                   FormatBytes(machine.memory_bytes),
                                                   FormatBytes(machine.available_bytes))},
                       {"Back end", backend}},
                      0);
  text += FormatGpus(machine) + FormatUnusableGpus(machine);
  for (const std::string& note : machine.notes) text += "note: " + Printable(note) + '\n';
  return text;
}

std::string FormatTrials(const Trials& trials) {
  const auto row = [](const char* name, const Trial& trial, const std::string& detail) {
    const char* verdict = !trial.works ? "not found" : *trial.works ? "works" : "does not work";
    return std::vector<std::string>{Join({name, trial.version}, " "), verdict,
                                    Join({detail, trial.problem}, "; ")};
  };
  const std::string torch =
      trials.torch_backend.empty()
          ? ""
          : fmt::format("built for {}{}", trials.torch_backend,
                        trials.torch_sees_gpu.value_or(true) ? "" : ", and sees no GPU");
  return "\nTracing:\n" + FormatTable({row("C and C++", trials.native, ""),
                                       row("Python", trials.python, trials.python_path),
                                       row("PyTorch", trials.torch, torch)},
                                      0);
}

std::string InfoJson(const Machine& machine, const Trials& trials) {
  Json gpus = Json::array();
  for (const Gpu& gpu : machine.gpus) gpus.push_back(GpuJson(gpu));
  Json unusable = Json::array();
  for (const UnusableGpu& gpu : machine.unusable_gpus) {
    unusable.push_back({{"name", gpu.name},
                        {"pci_address", gpu.pci_address},
                        {"kernel_driver", OrNull(gpu.kernel_driver)},
                        {"reason", gpu.reason}});
  }
  const DeviceFacts* first = FirstUsable(machine);
  const Json python = {{"version", OrNull(trials.python.version)},
                       {"path", OrNull(trials.python_path)}};
  const Json torch = {{"version", OrNull(trials.torch.version)},
                      {"backend", OrNull(trials.torch_backend)},
                      {"sees_gpu", OrNull(trials.torch_sees_gpu)}};
  return json::Dump(
      {{"version", VRAMTRACE_VERSION},
       {"os", machine.os},
       {"kernel", machine.kernel},
       {"libc", OrNull(machine.libc)},
       {"host_memory",
        {{"total_bytes", machine.memory_bytes}, {"available_bytes", machine.available_bytes}}},
       {"backend", BackendOf(first).key},
       {"backend_version", OrNull(machine.api_version)},
       {"driver_version", OrNull(first != nullptr ? first->driver_version : "")},
       {"gpus", gpus},
       {"unusable_gpus", unusable},
       {"tracing",
        {{"native", TrialJson(trials.native, Json::object())},
         {"python", TrialJson(trials.python, python)},
         {"torch", TrialJson(trials.torch, torch)}}},
       {"notes", machine.notes}});
}

}  // namespace

int InfoCommand(CommandLine& line) {
  line.Describe("Describe this machine and its GPUs, and try whether tracing works here.");
  std::optional<std::string> python;
  bool as_json = false;
  line.AddText("--python", "PATH", python,
               "The Python to try; default: our environment's, or python3");
  line.AddFlag("--json", as_json, "Print JSON, with sizes in bytes");
  if (!line.Parse()) return 0;
  if (python == "") python.reset();
  if (python) CheckPython(*python);
  const Machine machine = SurveyMachine();
  if (as_json) {
    fmt::print("{}", InfoJson(machine, TryTracing(python)));
    return 0;
  }
  // Importing PyTorch takes seconds.
  fmt::print("{}", FormatMachine(machine));
  std::fflush(stdout);
  fmt::print("{}", FormatTrials(TryTracing(python)));
  return 0;
}

}  // namespace vramtrace
