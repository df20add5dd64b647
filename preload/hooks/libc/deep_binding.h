// Libraries that are loaded with RTLD_DEEPBIND or dlmopen bind past the shim.
#pragma once

namespace vramtrace::shim {

// Before a dlopen with that flag.
void ExpectDeepLoad(const char* file);

// dlopen cannot be followed up, since it must return straight to its caller. So this comes before
// the next call to the loader, which is nearly always the dlsym for that library, and at exit.
// It hooks what has been bound deeply since, and notes what cannot be seen. Until there is any such
// library, it calls nothing.
void FollowUpLoads();

// The dlsym for such a library to import.
extern "C" void* DeepDlsym(void* handle, const char* symbol);

}  // namespace vramtrace::shim
