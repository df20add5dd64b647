// Parses one command's options. Only its source includes CLI11, which is slow to compile.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vramtrace {

using Words = std::vector<std::string>;

// Each Add... stores into its variable when Parse is called.
class CommandLine {
 public:
  // `command` is like "diff". `examples` is the text that --help ends with.
  CommandLine(std::string_view command, Words words, std::string examples);
  ~CommandLine();
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;

  void Describe(const std::string& purpose);
  void AddArgument(const char* name, std::string& value, const char* help);
  void AddArguments(const char* name, Words& values, const char* help);
  // An empty value is still a value, so that a budget from an unset variable is refused.
  void AddText(const char* name, const char* type, std::optional<std::string>& value,
               const std::string& help);
  void AddNumber(const char* name, std::optional<int>& value, const char* help);
  void AddList(const char* name, const char* type, Words& values, const char* help);
  // `excludes` names flags that have been added before.
  void AddFlag(const char* name, bool& value, const std::string& help,
               std::initializer_list<const char*> excludes = {});

  // Takes out the words from the first that is no option on, or those after "--". They are a
  // program's, so they must not reach the parser, which would split "[a,b]" and read its options.
  Words TakeProgram();

  std::string_view command() const { return command_; }
  const Words& words() const { return words_; }

  // Returns false if it has printed help. Throws an Error if the words do not fit.
  bool Parse();

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::string command_;
  Words words_;
  std::string examples_;
};

}  // namespace vramtrace
