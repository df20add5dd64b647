// Decides whose NVTX and ROCTX ranges are recorded as regions: the user's, and not those of
// libraries. Libraries open thousands of ranges that name their own internals, and some behave
// differently once they find a tool listening.
#pragma once

namespace vramtrace::shim {

// Whether the code is the user's, or a binding through which the user's code opens ranges.
bool OpensUsersRanges(const void* code);

// Whether an NVTX domain is a known library's. This catches libraries that their path does not give
// away, because they are built into the user's program or lie beside it.
bool IsLibraryDomainName(const char* name);

}  // namespace vramtrace::shim
