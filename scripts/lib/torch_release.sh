#!/usr/bin/env bash
# torch_release.sh FOLDER RELEASE: makes an environment with that PyTorch, for its caller to delete.
# It takes about 6 GB, so none of it goes into uv's cache.
set -euo pipefail
# shellcheck source=scripts/lib/prerequisites.sh
source "$(dirname "$0")/prerequisites.sh"

need_torch "$older_torch"
export UV_NO_CACHE=1
make_environment "$1" "$cache/torch$older_torch/bin/python" "torch==$2" numpy --excludes <(echo triton)
