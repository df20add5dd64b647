// What each device did between two moments of a running process, such as the ends of a test or of a
// notebook's cell.
#pragma once

#include <cstdint>
#include <map>

#include "analysis/downsampler.h"
#include "replay/new_blocks.h"

namespace vramtrace {

class Watch {
 public:
  // The bytes in use, of old blocks and new.
  struct Course {
    static constexpr size_t kBuckets = 200;

    uint64_t start_bytes = 0;
    uint64_t start_reserved = 0;
    uint64_t peak_bytes = 0;
    SiteId peak_site = 0;
    uint64_t earlier_out_of_memory = 0;
    uint64_t changes = 0;
    Downsampler timeline{kBuckets};
  };

  explicit Watch(const std::map<Device, Account>& accounts) {
    for (const auto& [device, account] : accounts) {
      Course& course = courses_[device];
      course.start_bytes = course.peak_bytes = account[Layer::kInUse].totals().live_bytes;
      course.start_reserved = account[Layer::kDriver].totals().live_bytes;
      course.earlier_out_of_memory = account.out_of_memory;
    }
  }

  void OnChange(const Change& change) {
    new_blocks_.OnChange(change);
    if (!change.is_call()) return;
    Course& course = courses_[change.block.device];
    const uint64_t bytes = change.account[Layer::kInUse].totals().live_bytes;
    if (bytes > course.peak_bytes) {
      course.peak_bytes = bytes;
      course.peak_site = change.site;
    }
    course.timeline.Add(course.changes, {course.changes, change.event.time_us, bytes,
                                         change.account[Layer::kDriver].totals().live_bytes});
    ++course.changes;
  }

  const NewBlocks& new_blocks() const { return new_blocks_; }
  const std::map<Device, Course>& courses() const { return courses_; }

 private:
  NewBlocks new_blocks_;
  std::map<Device, Course> courses_;
};

}  // namespace vramtrace
