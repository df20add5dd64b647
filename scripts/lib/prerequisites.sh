# shellcheck shell=bash
# Installs what the scripts need, and only what is missing. Downloads go to a cache outside the
# checkout: $VRAMTRACE_CACHE, or vramtrace in the user's cache folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${VRAMTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vramtrace}
mkdir -p "$cache"

# shellcheck disable=SC2034  # For the scripts that source this.
{
  newest_torch=2.16.0
  older_torch=2.7.1
  pytest_requirement=pytest==9.2.0
  python_versions=(3.9 3.10 3.11 3.12 3.13 3.14 3.15)
  free_threaded_python=3.14t
}

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "Not Debian or Ubuntu; assuming that equivalents of these are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "ask an administrator to install: ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_homebrew_packages() {
  command -v brew >/dev/null || fail "install Homebrew, or install these another way: $*"
  local package
  for package in "$@"; do
    brew list --versions "$package" >/dev/null || brew install "$package" >&2
  done
}

need_build_packages() {
  if [[ $OSTYPE == darwin* ]]; then
    need_homebrew_packages cmake ninja pkgconf zstd abseil cli11 fmt spdlog nlohmann-json
    return
  fi
  need_packages g++ cmake ninja-build pkg-config libunwind-dev libdw-dev libzstd-dev libabsl-dev \
    libcli11-dev libfmt-dev libspdlog-dev nlohmann-json3-dev node-d3
}

# once FOLDER COMMAND...: fills a folder of the cache, unless this very command has done so before.
once() {
  local folder=$1
  shift
  [[ -f $folder/.made-by && $(<"$folder/.made-by") == "$*" ]] && return
  say "Fetching $(basename "$folder")"
  rm -rf "$folder"
  "$@" >&2
  printf '%s\n' "$*" >"$folder/.made-by"
}

make_uv() {
  need_packages python3-venv ca-certificates
  /usr/bin/python3 -m venv "$cache/uv"
  "$cache/uv/bin/pip" install --quiet "$1"
}

uv() {
  once "$cache/uv" make_uv uv==0.13.15
  "$cache/uv/bin/uv" --quiet "$@"
}

# make_environment FOLDER PYTHON REQUIREMENT...
make_environment() {
  uv venv --no-project --python "$2" "$1"
  uv pip install --python "$1" "${@:3}"
}

# make_conda_environment FOLDER PACKAGE...
make_conda_environment() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "put micromamba, mamba or conda on PATH, to install: ${*:2}"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}

make_python() {
  if command -v micromamba >/dev/null; then
    make_conda_environment "$1" "python=${2%t}" "python_abi=*=*_cp${2/./}"
  else
    uv venv --no-project --managed-python --python "$2" "$1"
  fi
}

# Each of these leaves what it names in a folder of the cache.

need_python() { once "$cache/python$1" make_python "$cache/python$1" "$1"; }

need_tools() {
  once "$cache/tools" make_environment "$cache/tools" /usr/bin/python3 \
    "$pytest_requirement" pytest-xdist==3.9.0 ruff==0.17.8 mypy==2.5.0 clang-format==23.1.5 \
    clang-tidy==23.1.7
}

# Uses the system's Python if both versions of PyTorch have a wheel for it.
need_torch() {
  local python=/usr/bin/python3
  need_packages python3
  if ! "$python" -c 'import sys; sys.exit(not 11 <= sys.version_info.minor <= 13)'; then
    need_python 3.13
    python=$cache/python3.13/bin/python
  fi
  once "$cache/torch$1" make_environment "$cache/torch$1" "$python" "torch==$1" numpy
}

# make_torch_for FOLDER PYTHON RELEASE: that wheel alone. NVIDIA's libraries are the same for every
# Python, so it borrows them.
make_torch_for() {
  uv pip install --python "$2" --target "$1" --no-deps "torch==$3" typing_extensions
  find "$cache/torch$3"/lib/*/site-packages -maxdepth 1 \( -name nvidia -o -name cusparselt \) \
    -exec ln -s {} "$1" ';'
}

# PyTorch for the PYTHONPATH of each Python. The newest has no wheel for the oldest Pythons.
need_torch_for_each_python() {
  local version release
  for version in "${python_versions[@]}"; do
    release=$newest_torch
    [[ $version != 3.9 && $version != 3.10 ]] || release=$older_torch
    need_python "$version"
    need_torch "$release"
    once "$cache/torch-for$version" make_torch_for "$cache/torch-for$version" \
      "$cache/python$version/bin/python" "$release"
  done
}

# The cuBLAS of those two wheels. The simulated GPU takes the list of its functions from it.
need_cublas() {
  once "$cache/cublas" make_environment "$cache/cublas" /usr/bin/python3 --no-deps \
    nvidia-cublas-cu12==12.6.4.1 nvidia-cublas==13.4.3.11
}

# make_clients FOLDER PYTHON REQUIREMENT...
make_clients() { uv pip install --python "$2" --target "$1" "${@:3}"; }

# Some clients require PyTorch. A copy of it on PYTHONPATH would hide the environment's own.
make_torch_clients() { make_clients "$@" --excludes <(echo torch); }

# Libraries that allocate, for the PYTHONPATH of either PyTorch environment.
need_clients() {
  need_torch "$newest_torch"
  once "$cache/clients" make_torch_clients "$cache/clients" "$cache/torch$newest_torch/bin/python" \
    transformers==5.27.1 numba==0.68.1 numba-cuda==0.30.4 cuda-bindings==13.5.1 cuda-core==1.3.1 \
    numpy==2.4.6 ipykernel==7.4.0 nvtx==0.2.17 accelerate==1.16.0 lightning==2.6.6 peft==0.22.0 \
    "$pytest_requirement"
}

# Ray Train, for the PYTHONPATH of the newest PyTorch: 500 MB.
need_ray() {
  need_torch "$newest_torch"
  once "$cache/ray" make_torch_clients "$cache/ray" "$cache/torch$newest_torch/bin/python" \
    'ray[train]==2.61.0' numpy==2.4.6
}

# llama.cpp's CPU build, and a Python that can write its model files.
need_llama_cpp() {
  once "$cache/llama-9222" make_conda_environment "$cache/llama-9222" 'llama.cpp=9222=cpu_*'
  once "$cache/gguf" make_environment "$cache/gguf" /usr/bin/python3 --no-deps \
    gguf==0.19.0 numpy==2.4.6 pyyaml==6.0.3
}

# need_framework NAME REQUIREMENT...
need_framework() {
  need_python 3.13
  once "$cache/$1" make_environment "$cache/$1" "$cache/python3.13/bin/python" numpy==2.3.5 "${@:2}"
}

# Two releases of each framework whose pools the shim sees into, without NVIDIA's libraries: 7 GB.
need_frameworks() {
  local release
  need_llama_cpp
  for release in 6800 7880; do
    CONDA_OVERRIDE_CUDA=12.9 once "$cache/llama-$release" make_conda_environment \
      "$cache/llama-$release" --no-deps "llama.cpp=$release=cuda*" libstdcxx libgcc libgomp
  done
  for release in 0.8.3 0.12.1; do
    need_framework "jax-$release" "jax==$release" "jax-cuda13-plugin==$release" \
      nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88
  done
  for release in 2.20.0 2.22.1; do need_framework "tensorflow-$release" "tensorflow==$release"; done
  for release in 13.6.0 14.2.0; do
    need_framework "cupy-$release" "cupy-cuda13x==$release" nvidia-cuda-nvrtc==13.0.88 \
      nvidia-cuda-runtime==13.0.96
  done
}

# make_cuda FOLDER REQUIREMENT...: gathers NVIDIA's wheels into a toolkit's layout.
make_cuda() {
  uv pip install --python /usr/bin/python3 --no-deps --target "$1/wheels" "${@:2}"
  local part
  for part in "$1"/wheels/nvidia/*/; do cp -alf "$part". "$1"; done
  rm -rf "$1/wheels"
  ln -s lib "$1/lib64"
  ln -s "$(basename "$1"/lib/libcudart.so.*)" "$1/lib/libcudart.so"
}

# Headers and the runtime, 25 MB. CUDA 12 programs run on more drivers than CUDA 13 ones.
need_cuda12() {
  once "$cache/cuda12" make_cuda "$cache/cuda12" \
    nvidia-cuda-runtime-cu12==12.6.77 nvidia-cuda-nvcc-cu12==12.6.85 nvidia-nvml-dev-cu12==12.6.77
}

# Sets cuda13 to a toolkit with nvcc: the installed one if it is of that version.
need_cuda13() {
  if nvcc --version 2>/dev/null | grep -q 'release 13\.'; then
    cuda13=$(dirname "$(dirname "$(command -v nvcc)")")
    [[ -e $cuda13/lib64/libcudart.so.13 ]] && return
  fi
  cuda13=$cache/cuda13
  once "$cuda13" make_cuda "$cuda13" nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 \
    nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-cccl==13.0.85 nvidia-nvtx==13.0.85
}

# Only the tests of the hooks' lists and types read these headers, 10 MB.
need_newest_cuda() {
  once "$cache/cuda-newest" make_cuda "$cache/cuda-newest" \
    nvidia-cuda-runtime==13.5.76 nvidia-cuda-crt==13.5.79
}

# configure PRESET OPTION...: the presets that share build/ only add to its settings, so a small
# build after a full one leaves the tests on.
configure() {
  VRAMTRACE_CACHE=$cache CUDA13_ROOT=${cuda13-} \
    cmake -S "$root" --preset "$1" --log-level=WARNING "${@:2}" >/dev/null
}

# compile FOLDER OPTION...
compile() { cmake --build "$1" --parallel "$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)" "${@:2}" >&2; }

# What the unit tests and the test programs are compiled with.
need_test_libraries() {
  need_build_packages
  need_packages libgtest-dev libgmock-dev libbenchmark-dev libamdhip64-dev librocm-smi-dev \
    clang libclang-rt-dev gobjc libblocksruntime-dev openmpi-bin libopenmpi-dev
  need_cuda12
  need_cuda13
}
