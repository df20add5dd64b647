# shellcheck shell=bash
# What the cross builds need. Source it after prerequisites.sh.
# shellcheck disable=SC2154  # That sets root and cache.

# debian_for_arm64 FOLDER ARGUMENT...: apt-get in that folder, on the machine's own mirror, with
# lists of its own for arm64 and for sources. It changes nothing in the system.
debian_for_arm64() {
  local state=$1/apt mirror release
  mkdir -p "$state"/{lists/partial,cache}
  # shellcheck disable=SC2016  # These are apt's variables.
  read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' \
    'Created-By: Packages' 'Label: Debian' 'Component: main' | sort -k 2) ||
    fail "the cross builds need Debian's package lists; run apt-get update"
  printf '%s %s %s main\n' deb "$mirror" "$release" deb-src "$mirror" "$release" >"$state/sources.list"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Dir::State::status=/dev/null
    -o Dir::State::lists="$state/lists" -o Dir::Cache="$state/cache"
    -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=-)
  "${apt[@]}" update
  (cd "$1" && "${apt[@]}" "${@:2}")
  rm -rf "$state"
}

# make_aarch64_root FOLDER PACKAGE...
make_aarch64_root() {
  debian_for_arm64 "$1" download "${@:2}"
  local package
  for package in "$1"/*.deb; do
    dpkg-deb --extract "$package" "$1"
    rm "$package"
  done
}

configure_aarch64() {
  need_build_packages
  need_packages g++-aarch64-linux-gnu
  need_cuda12
  once "$cache/aarch64" make_aarch64_root "$cache/aarch64" libunwind8 libunwind-dev liblzma5
  configure aarch64
}

zig_target=aarch64-macos.13.0

# make_zig FOLDER REQUIREMENT TARGET: CMake takes each tool as one word, so each gets a script.
make_zig() {
  uv pip install --python /usr/bin/python3 --no-deps --target "$1" "$2"
  local tool options
  for tool in cc c++ ar ranlib; do
    options=
    [[ $tool != c* ]] || options="-target $3 -fno-sanitize=undefined"
    printf '#!/usr/bin/env bash\nZIG_GLOBAL_CACHE_DIR=%q ZIG_LOCAL_CACHE_DIR=%q exec %q %s "$@"\n' \
      "$cache/zig-cache" "$cache/zig-cache" "$1/ziglang/zig" "$tool $options" >"$1/$tool"
    chmod +x "$1/$tool"
  done
}

# make_macos_sources FOLDER SOURCE_PACKAGE...
make_macos_sources() {
  debian_for_arm64 "$1" source --download-only "${@:2}"
  local archive library
  for archive in "$1"/*.orig.tar.?z; do tar -xf "$archive" -C "$1"; done
  find "$1" -maxdepth 1 -type f -delete
  # Linked one by one, as the rest of /usr/include is Linux's.
  mkdir "$1/include"
  for library in CLI fmt nlohmann spdlog; do ln -s "/usr/include/$library" "$1/include"; done
}

configure_macos() {
  need_build_packages
  need_packages lld llvm xz-utils
  once "$cache/zig" make_zig "$cache/zig" ziglang==0.15.2 "$zig_target"
  once "$cache/macos" make_macos_sources "$cache/macos" abseil libzstd
  configure macos
}

# describe_macos_build FOLDER: a compilation database that spells out what zig adds to each command.
describe_macos_build() {
  local lib=$cache/zig/ziglang/lib command="clang++ --target=arm64-apple-macos${zig_target#*.} -nostdlibinc"
  local added=" -isystem $lib/libcxx/include -isystem $lib/libcxxabi/include"
  added+=" -idirafter $lib/libc/include/any-macos-any"
  added+=$("$cache/zig/c++" -dM -E -x c++ /dev/null | sed -nE 's/^#define (_LIBCPP\w*) (\w*)$/ -D\1=\2/p' | tr -d '\n')
  mkdir -p "$1"
  sed "s|\"$cache/zig/c++|\"$command$added|" "$root/build/macos/compile_commands.json" >"$1/compile_commands.json"
}
