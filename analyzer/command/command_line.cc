#include "command/command_line.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "command/suggestion.h"
#include "trace/masking.h"

namespace vramtrace {
namespace {

// "; did you mean --json?", for the first option that `app` did not know. Empty if none is near.
std::string SuggestOption(const CLI::App& app) {
  Words names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    if (!word.starts_with("--")) continue;
    const std::string meant = Suggestion(word.substr(0, word.find('=')), names);
    return meant.empty() ? "" : "; did you mean " + meant + '?';
  }
  return {};
}

}  // namespace

struct CommandLine::Parser : CLI::App {
  using App::App;
};

CommandLine::CommandLine(std::string_view command, Words words, std::string examples)
    : parser_(std::make_unique<Parser>("", fmt::format("vramtrace {}", command))),
      command_(command),
      words_(std::move(words)),
      examples_(std::move(examples)) {}

CommandLine::~CommandLine() = default;

void CommandLine::Describe(const std::string& purpose) { parser_->description(purpose); }

void CommandLine::AddArgument(const char* name, std::string& value, const char* help) {
  parser_->add_option(name, value, help)->type_name("");
}

void CommandLine::AddArguments(const char* name, Words& values, const char* help) {
  parser_->add_option("runs", values, help)->type_name(name);
}

void CommandLine::AddText(const char* name, const char* type, std::optional<std::string>& value,
                          const std::string& help) {
  parser_
      ->add_option_function<std::string>(
          name, [&value](const std::string& text) { value = text; }, help)
      ->type_name(type);
}

void CommandLine::AddNumber(const char* name, std::optional<int>& value, const char* help) {
  parser_->add_option(name, value, help);
}

void CommandLine::AddList(const char* name, const char* type, Words& values, const char* help) {
  parser_->add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void CommandLine::AddFlag(const char* name, bool& value, const std::string& help,
                          std::initializer_list<const char*> excludes) {
  CLI::Option* flag = parser_->add_flag(name, value, help);
  for (const char* other : excludes) flag->excludes(parser_->get_option(other));
}

Words CommandLine::TakeProgram() {
  auto word = words_.begin();
  while (word != words_.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = parser_->get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != words_.end()) ++word;
  }
  Words program(word != words_.end() && *word == "--" ? word + 1 : word, words_.end());
  words_.erase(word, words_.end());
  return program;
}

bool CommandLine::Parse() {
  try {
    parser_->parse(Words(words_.rbegin(), words_.rend()));
    return true;
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}{}", parser_->help(), examples_);
    return false;
  } catch (const CLI::ParseError& error) {
    // An option that was meant for the program may have a secret in it.
    std::string message = error.what();
    for (const std::string& word : parser_->remaining()) {
      if (word.find('=') != std::string::npos)
        absl::StrReplaceAll({{word, MaskedCommand(word)}}, &message);
    }
    throw Error("{}{} (see {} --help)", message, SuggestOption(*parser_), parser_->get_name());
  }
}

}  // namespace vramtrace
