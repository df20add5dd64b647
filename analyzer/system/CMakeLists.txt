add_analyzer_group(system
  amd_topology.cc
  capture.cc
  device_sampler.cc
  nvml.cc
  process_sampler.cc
  rocm_smi.cc
  vendor_library.cc)

if(APPLE)
  target_sources(vramtrace_analyzer PRIVATE host_memory_macos.cc machine_macos.cc)
else()
  target_sources(vramtrace_analyzer PRIVATE host_memory_linux.cc machine_linux.cc vendor_gpus.cc)
endif()
