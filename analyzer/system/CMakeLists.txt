target_sources(vramtrace_analyzer PRIVATE
  device_sampler.cc
  host_memory_$<IF:$<PLATFORM_ID:Darwin>,macos,linux>.cc
  monitor.cc
  nvml.cc
  process_sampler.cc
  rocm_smi.cc)
