#include "run/walk_request.h"

#include <thread>

#include "base/error.h"
#include "host/ring_folder.h"
#include "run/ring_folders.h"
#include "run/ring_reader.h"

namespace vramtrace {
namespace {

using protocol::WalkRequest;

std::unique_ptr<RingReader> OpenRunningPage(const Path& trace) try {
  for (const RingFolder& folder :
       RingFoldersOfThisHost(std::filesystem::absolute(trace).parent_path())) {
    std::unique_ptr<RingReader> page =
        RingReader::Open(folder.path / trace.filename().replace_extension(protocol::kPageSuffix),
                         RingReader::kCollector);
    if (page) return page->ProcessIsEnding() ? nullptr : std::move(page);
  }
  return nullptr;
} catch (const Error&) {
  return nullptr;
}

}  // namespace

bool AskForWalk(const Path& trace, WalkRequest request) {
  const std::unique_ptr<RingReader> page = OpenRunningPage(trace);
  if (page && (page->walk_request() != WalkRequest::kDemanded || request == WalkRequest::kDeclined))
    page->walk_request() = request;
  return page != nullptr;
}

size_t DemandWalks(const std::vector<Path>& traces) {
  std::vector<std::unique_ptr<RingReader>> waiting;
  for (const Path& trace : traces) {
    if (std::unique_ptr<RingReader> page = OpenRunningPage(trace))
      waiting.emplace_back(std::move(page))->walk_request() = WalkRequest::kDemanded;
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!waiting.empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::erase_if(waiting, [](const auto& page) {
      return page->walk_request() != WalkRequest::kDemanded || page->ProcessIsEnding();
    });
  }
  return waiting.size();
}

}  // namespace vramtrace
