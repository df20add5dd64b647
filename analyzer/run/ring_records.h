// Converts a record from the shim's layout in a ring to the analyzer's Event or Fact.
#pragma once

#include "protocol/ring.h"
#include "trace/records.h"

namespace vramtrace {

// A record that is too short is still delivered, with empty fields. Ids are given by counting
// records, so dropping one would shift all that follow.
void DeliverRingRecord(const protocol::RawRecord& record, RecordSink& sink);

}  // namespace vramtrace
