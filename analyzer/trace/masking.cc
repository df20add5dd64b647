#include "trace/masking.h"

#include "host/masked_command.h"
#include "host/masked_source.h"
#include "host/settings.h"

namespace vramtrace {
namespace {

template <typename Mask>
std::string Masked(std::string_view text, Mask mask) {
  std::string room(text.size() * protocol::kMask.size(), '\0');
  protocol::TextWriter out(room);
  mask(out);
  return std::string(out.text());
}

}  // namespace

std::string MaskedCommand(std::string_view command) {
  return Masked(command, [&](auto& out) { protocol::CommandMasker::Mask(command, ' ', out); });
}

std::string MaskedSource(std::string_view lines) {
  return Masked(lines, [&](auto& out) { protocol::SourceMasker().MaskLines(lines, out); });
}

ProcessInfo WithMaskedCommand(ProcessInfo process) {
  if (process.command_form == CommandForm::kRaw &&
      !protocol::IsSwitchedOn(protocol::kKeepCommandVariable)) {
    process.command = MaskedCommand(process.command);
    process.command_form = CommandForm::kMasked;
  }
  return process;
}

}  // namespace vramtrace
