// The words that all forms of a diff share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/diff.h"

namespace vramtrace {

std::string FormatDifference(uint64_t before, uint64_t after);  // "+1.0 MiB", "same"

// "cuda:0  peak 1.0 MiB -> 2.0 MiB (+1.0 MiB, +100.0%)"
std::string FormatPeaks(const std::string& device, uint64_t before, uint64_t after);

// The shape of the group's largest block. Empty if the group's own name says that.
std::string FormatLargest(const DiffRow::Side& side, GroupBy by);

// What the two compared devices do not show.
std::vector<std::string> ComparisonNotes(const Diff& diff);

// Those, and then the notes of both runs, each saying whose it is.
std::vector<std::string> DiffNotes(const Diff& diff);

}  // namespace vramtrace
