// What top shows, as lines of text.
#pragma once

#include <string>
#include <vector>

#include "format/terminal.h"
#include "top/job.h"

namespace vramtrace::top {

struct Screen {
  size_t columns = 100;
  size_t rows = 30;
  bool has_unicode = false;
  size_t chosen = 0;  // The row whose lines are listed.
  bool by_growth = false;
  bool by_keeper = false;
  Style style = {};
};

// At most `screen.rows` lines, of at most `screen.columns` visible characters.
std::vector<std::string> DrawJob(const Job& job, const Screen& screen);

}  // namespace vramtrace::top
