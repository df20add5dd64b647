#include "hooks/gpu/queries.h"

namespace vramtrace::shim::gpu {
namespace {

using protocol::Api;
using protocol::kUnknownDevice;

int16_t Index(bool known, int device) {
  return known && device >= 0 && device <= INT16_MAX ? static_cast<int16_t>(device)
                                                     : kUnknownDevice;
}

const char* Choose(Call call, const char* driver, const char* runtime, const char* hip) {
  if (IsHip(call)) return hip;
  return call.row.api == Api::kCudaDriver ? driver : runtime;
}

// The capture query that also gives the data of edges, or null if the library has none. Without
// that, it refuses to give nodes whose edges have any.
const char* CaptureQueryWithEdges(Call call) {
  constexpr int kSince = 12030;
  if (IsHip(call)) return nullptr;
  const bool is_driver = call.row.api == Api::kCudaDriver;
  if (!is_driver) {
    const int version = RuntimeVersion(call);
    if (version >= 13000) return "cudaStreamGetCaptureInfo";
    if (version < kSince) return nullptr;
  }
  // A runtime of CUDA 12 also runs on an earlier driver, where the query would fail.
  int driver = 0;
  Query<GetNumber>(call, is_driver ? "cuDriverGetVersion" : "cudaDriverGetVersion", &driver);
  if (driver < kSince) return nullptr;
  return is_driver ? "cuStreamGetCaptureInfo_v3" : "cudaStreamGetCaptureInfo_v3";
}

}  // namespace

int16_t CurrentDevice(Call call) {
  int device = 0;
  const bool known = Query<GetNumber>(
      call, Choose(call, "cuCtxGetDevice", "cudaGetDevice", "hipGetDevice"), &device);
  return Index(known, device);
}

int16_t DeviceOfPointer(Call call, Address address) {
  PointerAttributes attributes{};
  const bool known =
      call.row.api == Api::kCudaDriver
          ? Query<GetPointerAttribute>(call, "cuPointerGetAttribute", &attributes.device,
                                       kPointerDeviceOrdinal, address)
          : Query<GetPointerAttributes>(call, "cudaPointerGetAttributes", &attributes, address) &&
                attributes.type != 0;
  return Index(known, attributes.device);
}

int16_t DeviceOfStream(Call call, Handle stream) {
  const KeepErrno keep_errno;
  auto* get = reinterpret_cast<GetStreamDevice*>(FunctionBeside("hipGetStreamDeviceId", call.real));
  return get != nullptr ? Index(true, get(stream)) : kUnknownDevice;
}

int RuntimeVersion(Call call) {
  int version = 0;
  Query<GetNumber>(call, IsHip(call) ? "hipRuntimeGetVersion" : "cudaRuntimeGetVersion", &version);
  return version;
}

Handle NameStream(Call call, Handle stream) {
  if (stream == 0 && call.row.per_thread) return kPerThreadStream;
  return stream == kLegacyStream ? 0 : stream;
}

Capture CaptureOf(Call call, Handle stream) {
  stream = NameStream(call, stream);
  // The legacy stream cannot be captured, and asking about it during a capture is an error.
  if (stream == 0) return {};
  int status = 0;
  Handle graph = 0;
  const Handle* nodes = nullptr;
  size_t count = 0;
  const void* edges = nullptr;
  const char* with_edges = CaptureQueryWithEdges(call);
  const bool known = with_edges != nullptr
                         ? Query<GetCaptureInfoWithEdges>(call, with_edges, stream, &status,
                                                          nullptr, &graph, &nodes, &edges, &count)
                         : Query<GetCaptureInfo>(
                               call,
                               Choose(call, "cuStreamGetCaptureInfo_v2",
                                      "cudaStreamGetCaptureInfo_v2", "hipStreamGetCaptureInfo_v2"),
                               stream, &status, nullptr, &graph, &nodes, &count);
  if (!known || status != kCaptureActive) return {.invalidated = status == kCaptureInvalidated};
  return {graph, count == 1 && nodes != nullptr ? nodes[0] : 0};
}

}  // namespace vramtrace::shim::gpu
