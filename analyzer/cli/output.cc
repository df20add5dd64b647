#include "cli/output.h"

#include <fcntl.h>

#include <utility>

#include "base/error.h"
#include "host/run_folder.h"

namespace vramtrace {

Output::Output(Path path, const OutputKind* kind) : path_(std::move(path)) {
  if (path_.empty()) throw Error("-o is empty, but must name a file, or be - for standard output");
  if (path_.extension() == protocol::kTraceSuffix) {
    throw Error("-o is {}, which would pass for a trace or overwrite one", path_.native());
  }
  if (path_.has_parent_path() && !std::filesystem::is_directory(path_.parent_path())) {
    throw Error("cannot create {}: there is no such folder", path_.native());
  }
  // Opening it anew would empty a file that the shell has opened to append to.
  if (path_ == "/dev/stdout") path_ = "-";
  if (!is_file() || !std::filesystem::is_regular_file(path_)) return;
  const std::string head = File(path_, O_RDONLY).ReadAt(0, kOutputHeadBytes);
  if (!head.empty() && (kind == nullptr || !kind->begins_so(head))) {
    throw Error(
        "will not overwrite {}: it is not {} that vramtrace wrote; remove it, or choose another -o",
        path_.native(), kind != nullptr ? kind->noun : "an output");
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

// A network file system may report a full disk only now.
void Output::Close() {
  Flush();
  if (is_file() && std::fclose(std::exchange(stream_, nullptr)) != 0) Fail("write to");
}

void Output::Fail(std::string_view verb) const {
  throw SystemError(verb, is_file() ? path_.c_str() : "standard output");
}

}  // namespace vramtrace
