# Where the Python package goes. pyproject.toml chooses the components of a wheel.

# A wheel keeps the whole installation inside the package. This small program goes among pip's
# scripts, and starts the real command.
add_executable(pip_command EXCLUDE_FROM_ALL python/pip_command.cc)
target_link_libraries(pip_command PRIVATE host)
target_compile_definitions(pip_command PRIVATE VRAMTRACE_VERSION="${PROJECT_VERSION}")
target_compile_options(pip_command PRIVATE -fno-exceptions)
target_link_options(pip_command PRIVATE
  $<$<PLATFORM_ID:Linux>:-static-libgcc -static-libstdc++ LINKER:--gc-sections>)
if(SKBUILD)
  set_target_properties(pip_command PROPERTIES EXCLUDE_FROM_ALL OFF)
  install(PROGRAMS $<TARGET_FILE:pip_command> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME vramtrace
    COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

# Outside a wheel the package has its own folder, which `vramtrace --python-path` prints. pytest
# finds the plugin through the dist-info folder beside the package.
set(python_path share/vramtrace/python)
set(record ${PROJECT_BINARY_DIR}/${python_path}/vramtrace-${PROJECT_VERSION}.dist-info)
file(WRITE ${record}/METADATA "Metadata-Version: 2.1\nName: vramtrace\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${record}/entry_points.txt "[pytest11]\nvramtrace = vramtrace.pytest_plugin\n")
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/vramtrace ${PROJECT_BINARY_DIR}/${python_path}/vramtrace
  SYMBOLIC)
install(DIRECTORY python/vramtrace ${record} DESTINATION ${python_path} COMPONENT python
  PATTERN __pycache__ EXCLUDE)

# When the prefix is /usr, Debian's Python reads this file and so finds the package.
file(WRITE ${PROJECT_BINARY_DIR}/vramtrace.pth "../../../${python_path}\n")
install(FILES ${PROJECT_BINARY_DIR}/vramtrace.pth DESTINATION lib/python3/dist-packages
  COMPONENT python)
