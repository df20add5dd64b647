// The options that the views share: which run, and which part of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/group_key.h"
#include "command/command_line.h"
#include "command/load.h"
#include "format/budget.h"

namespace vramtrace {

void AddMine(CommandLine& line, UserCode::Patterns& patterns);
void AddAll(CommandLine& line, bool& all);

// Which of the shared options a view takes, beyond those that all do.
struct ViewTakes {
  enum At { kNoMoment, kMarkOnly, kAnyMoment };

  bool run = true;  // Without it, the view adds its own arguments.
  bool layer = true;
  At at = kMarkOnly;
  const char* by = nullptr;  // What --by does, for --help: "Sum the blocks".
  bool json = true;
};

class ViewOptions {
 public:
  // Adds the shared options to the command line. The view then adds its own.
  ViewOptions(CommandLine& line, ViewTakes takes);
  ViewOptions(const ViewOptions&) = delete;
  ViewOptions& operator=(const ViewOptions&) = delete;

  // Parses and checks the command line, so that a mistyped option does not cost the wait for a long
  // trace. Returns false if it has printed help.
  bool Parse();

  // Throws if --at is a moment other than a mark or the end. `view` names what cannot take it.
  void RequireMarkOnly(std::string_view view) const;

  Run FindRun() const { return FindNamedRun(run_); }
  Analysis Load() const { return vramtrace::Load(FindRun(), selection, moment); }

  // With no --layer, it holds for reserved memory too.
  std::optional<Budget> BudgetOf(const std::optional<std::string>& text, BudgetForm form) const;

  Selection selection;
  std::optional<Moment> moment;
  std::optional<GroupBy> by;
  bool json = false;

 private:
  CommandLine& line_;
  ViewTakes takes_;
  std::string run_;
  std::optional<std::string> device_;
  std::optional<std::string> layer_;
  std::optional<std::string> at_;
  std::optional<std::string> by_;
  UserCode::Patterns mine_;
  bool keeps_command_ = false;
};

}  // namespace vramtrace
