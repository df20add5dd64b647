#include "command/output.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "format/notes.h"
#include "host/run_folder.h"

namespace vramtrace {

bool FirstLineIsLike(std::string_view head, const char* pattern) {
  constexpr size_t kEnough = 200;
  const std::string line(head.substr(0, std::min(head.find('\n'), kEnough)));
  return fnmatch(pattern, line.c_str(), 0) == 0;
}

void AddOutputOption(CommandLine& line, std::optional<std::string>& path) {
  line.AddText("-o,--out", "FILE", path, "The file to write, or - for standard output");
}

Output::Output(const std::optional<std::string>& path, const OutputKind& kind)
    : path_(path.value_or(kind.default_file != nullptr ? kind.default_file : "-")) {
  // Enough to get past a page's style sheet.
  constexpr size_t kHeadBytes = 256 << 10;
  if (kind.default_file != nullptr && !is_file() && isatty(STDOUT_FILENO) == 1)
    throw Error("-o - would fill the terminal; redirect it, or name a file");
  if (path_.empty()) throw Error("-o is empty, but must name a file, or be - for standard output");
  if (path_.extension() == protocol::kTraceSuffix)
    throw Error("-o is {}, which would pass for a trace or overwrite one", path_.native());
  if (path_.has_parent_path() && !std::filesystem::is_directory(path_.parent_path()))
    throw Error("cannot create {}: there is no such folder", path_.native());
  // Opening it anew would empty a file that the shell has opened to append to.
  if (path_ == "/dev/stdout") path_ = "-";
  if (!is_file() || !std::filesystem::is_regular_file(path_)) return;
  const std::string head = File(path_, O_RDONLY).ReadAt(0, kHeadBytes);
  if (!head.empty() && !kind.begins_so(head)) {
    throw Error(
        "will not overwrite {}: it is not {} that vramtrace wrote; remove it, or choose another -o",
        path_.native(), kind.noun);
  }
}

Output::~Output() {
  if (stream_ != nullptr && is_file()) std::fclose(stream_);
}

void Output::Write(std::string_view bytes) {
  if (stream_ == nullptr) stream_ = is_file() ? std::fopen(path_.c_str(), "wb") : stdout;
  if (stream_ == nullptr) Fail("create");
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) Fail("write to");
}

void Output::Flush() {
  Write("");
  if (std::fflush(stream_) != 0) Fail("write to");
}

int Output::Finish(std::string_view text, const std::optional<std::string>& failure) {
  Write(text);
  Flush();
  if (is_file()) {
    // A network file system may report a full disk only at the close.
    if (std::fclose(std::exchange(stream_, nullptr)) != 0) Fail("write to");
    spdlog::info("wrote {}", path_.native());
  }
  if (!failure) return 0;
  std::fputs((Style(stderr).Alarm("FAIL: " + *failure) + '\n').c_str(), stderr);
  return 1;
}

int Output::FinishWithNotes(const Analysis& analysis) {
  Flush();
  std::fputs(FormatNotes(analysis, Style(stderr)).c_str(), stderr);
  return Finish("");
}

void Output::Fail(std::string_view verb) const {
  throw SystemError(verb, is_file() ? path_.c_str() : "standard output");
}

}  // namespace vramtrace
