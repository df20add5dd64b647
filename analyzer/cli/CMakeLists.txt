add_executable(vramtrace
  collect_command.cc
  collector_watch.cc
  info_command.cc
  info_trials.cc
  injection_${os}.cc
  installation.cc
  job_run.cc
  main.cc
  open_mpi.cc
  output.cc
  run_command.cc
  summary_printer.cc
  view_command.cc
  view_options.cc)
target_link_libraries(vramtrace PRIVATE vramtrace_analyzer CLI11::CLI11)
target_compile_definitions(vramtrace PRIVATE VRAMTRACE_VERSION="${PROJECT_VERSION}")
set_target_properties(vramtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(vramtrace vramtrace_shim)
