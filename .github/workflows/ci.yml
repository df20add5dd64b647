# Calls the scripts that a contributor runs. docs/internals/testing.md describes them.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    container:
      # The tests are written against Debian 12's packages. Some make namespaces and mounts, and
      # wait for orphaned collectors to be reaped.
      image: debian:12
      options: --privileged --init --shm-size=2g
      # The two PyTorch wheels need the space of the runner's Android SDK.
      volumes:
        - /usr/local/lib/android:/android-sdk
    steps:
      - name: Make room
        run: find /android-sdk -mindepth 1 -delete
      - name: Install what the checkout and micromamba need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Lint and test
        if: github.event_name == 'push' || github.event_name == 'pull_request'
        run: .ci/run
      - name: Test everything
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: scripts/test all

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Build, and run the Metal tests
        run: scripts/test-macos
