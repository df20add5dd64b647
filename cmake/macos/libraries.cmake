# The analyzer's libraries in a cross build, where there is no Homebrew. MACOS_SOURCES has Abseil's
# and zstd's sources, and the headers of the rest; scripts/cross makes it.
file(GLOB abseil ${MACOS_SOURCES}/abseil*)
file(GLOB zstd ${MACOS_SOURCES}/zstd*/lib)

# Only hash maps and strings: Abseil's own build brings in time zones, which need Apple's SDK.
set(abseil_sources
  base/internal/raw_logging.cc base/internal/throw_delegate.cc container/internal/raw_hash_set.cc
  hash/internal/city.cc hash/internal/hash.cc hash/internal/low_level_hash.cc numeric/int128.cc
  strings/ascii.cc strings/charconv.cc strings/internal/charconv_bigint.cc
  strings/internal/charconv_parse.cc strings/internal/memutil.cc strings/match.cc strings/numbers.cc
  strings/str_cat.cc strings/str_replace.cc strings/str_split.cc)
list(TRANSFORM abseil_sources PREPEND ${abseil}/absl/)
file(GLOB zstd_sources ${zstd}/common/*.c ${zstd}/compress/*.c ${zstd}/decompress/*.c)

add_library(outside_libraries STATIC ${abseil_sources} ${zstd_sources})
target_compile_options(outside_libraries PRIVATE -w)
target_compile_definitions(outside_libraries PUBLIC FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL)
target_include_directories(outside_libraries SYSTEM PUBLIC ${abseil} ${MACOS_SOURCES}/include ${zstd})
foreach(name absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings CLI11::CLI11 fmt::fmt
    nlohmann_json::nlohmann_json PkgConfig::libzstd spdlog::spdlog)
  add_library(${name} ALIAS outside_libraries)
endforeach()
