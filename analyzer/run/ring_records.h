#pragma once

#include "protocol/ring.h"
#include "trace/records.h"

namespace vramtrace {

// Unpacks what the shim wrote. A record that is too short yields empty fields, and keeps its id.
void DeliverRingRecord(const protocol::RawRecord& record, RecordSink& sink);

}  // namespace vramtrace
