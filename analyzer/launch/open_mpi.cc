#include "launch/open_mpi.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "host/settings.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS's headers lack it.
#include "command/command_line.h"

namespace vramtrace {
namespace {

// Whether an argument, a variable or a line of settings may give mpirun a list of variables to pass
// on. Our list counts as -x, and mpirun refuses to run with both -x and mca_base_env_list. Our list
// would also replace the variables of a tuning file.
bool ListsVariables(std::string_view text) {
  constexpr std::array kSettings = {"mca_base_env_list", "mca_base_envar_file_prefix",
                                    "mca_base_param_file", "mca_param_files"};
  return text.ends_with("-tune") || text == "-am" || text == "--am" ||
         std::any_of(kSettings.begin(), kSettings.end(),
                     [text](const char* setting) { return text.find(setting) != text.npos; });
}

std::vector<Path> SettingsFiles(const Path& mpirun) {
  std::vector<Path> folders = {mpirun.parent_path()};
  if (const char* path = protocol::Setting("PATH")) {
    for (const std::string& folder : Words(absl::StrSplit(path, ':'))) folders.emplace_back(folder);
  }
  std::vector<Path> files = {"/etc/openmpi/openmpi-mca-params.conf"};
  for (const Path& folder : folders) files.push_back(folder / "../etc/openmpi-mca-params.conf");
  if (const char* home = protocol::Setting("HOME")) {
    files.push_back(Path(home) / ".openmpi/mca-params.conf");
  }
  return files;
}

bool HasOwnList(const Words& command, const Words& environment) {
  for (const Path& file : SettingsFiles(command.front())) {
    std::ifstream settings(file);
    for (std::string line; std::getline(settings, line);) {
      if (ListsVariables(line.substr(0, line.find('#')))) return true;
    }
  }
  return std::any_of(command.begin(), command.end(), ListsVariables) ||
         std::any_of(environment.begin(), environment.end(), ListsVariables);
}

}  // namespace

void ReachOtherHosts(Injection& injection) {
  const std::string name = Path(injection.command.front()).stem();
  if (name != "mpirun" && name != "mpiexec" && name != "orterun") return;
  Words environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  if (HasOwnList(injection.command, environment)) return;

  std::set<std::string> names;
  const auto add = [&names](const std::string& entry) {
    names.insert(entry.substr(0, entry.find('=')));
  };
  std::for_each(injection.variables.begin(), injection.variables.end(), add);
  for (const std::string& entry : environment) {
    if (entry.starts_with(protocol::kVariablePrefix)) add(entry);
  }
  injection.variables.push_back("OMPI_MCA_mca_base_env_list_internal=" + absl::StrJoin(names, ";"));
}

}  // namespace vramtrace
