// Warnings and errors quote paths and names, so they go through Printable like any view.
#pragma once

#include <spdlog/pattern_formatter.h>

#include <memory>
#include <string>

#include "format/text.h"

namespace vramtrace {

// A formatter for one of spdlog's patterns.
inline std::unique_ptr<spdlog::formatter> PrintableMessages(const std::string& pattern) {
  struct Message : spdlog::custom_flag_formatter {
    void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
                spdlog::memory_buf_t& out) override {
      const std::string text = Printable({message.payload.data(), message.payload.size()});
      out.append(text.data(), text.data() + text.size());
    }
    std::unique_ptr<custom_flag_formatter> clone() const override {
      return std::make_unique<Message>();
    }
  };
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Message>('v').set_pattern(pattern);
  return formatter;
}

}  // namespace vramtrace
