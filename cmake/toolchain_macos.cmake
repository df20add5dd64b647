# Cross-builds for arm64 macOS with zig, which brings libSystem's headers and libc++. ZIG_ROOT is a
# folder with the ziglang wheel and a script for each of its tools; scripts/cross makes it.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_ROOT)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_COMPILER ${ZIG_ROOT}/cc)
set(CMAKE_CXX_COMPILER ${ZIG_ROOT}/c++)
set(CMAKE_AR ${ZIG_ROOT}/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${ZIG_ROOT}/ranlib CACHE FILEPATH "")
# CMake insists on this tool, but uses it only to install, which a cross build never does.
set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "")

# Apple's SDK may not be copied, so the frameworks are lists of the symbols that we bind.
set(CMAKE_SHARED_LINKER_FLAGS_INIT -F${CMAKE_CURRENT_LIST_DIR}/macos)
set(CMAKE_EXE_LINKER_FLAGS_INIT -F${CMAKE_CURRENT_LIST_DIR}/macos)
