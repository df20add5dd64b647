// Each target takes any bytes, has the analyzer read them as a run, and aborts if a property fails.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "trace/records.h"

namespace vramtrace::fuzz {

inline constexpr size_t kMaxInputBytes = 8192;

using Record = std::variant<Event, Fact>;

// The input is a trace file.
void RunFile(std::string_view input);
std::string FileInput(const std::vector<Record>& records);

// The input is the bodies of chunks, which are given valid checksums.
void RunRecords(std::string_view input);
std::string RecordsInput(const std::vector<Record>& records);

// The input says how a process fills, and damages, its page and rings.
void RunRings(std::string_view input);
std::string RingsInput(const std::vector<Record>& records);

struct Target {
  // From the stored traces, and from records of every kind.
  std::vector<std::string> Seeds() const;

  std::string_view name;
  void (*run)(std::string_view input);
  std::string (*input_from)(const std::vector<Record>& records);
};

inline constexpr std::array kTargets = {Target{"file", RunFile, FileInput},
                                        Target{"records", RunRecords, RecordsInput},
                                        Target{"rings", RunRings, RingsInput}};

}  // namespace vramtrace::fuzz
