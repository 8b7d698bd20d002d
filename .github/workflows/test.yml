# Untried: actionlint checks this file, and its scripts are tested on Linux.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # xcode-27 is the image with macOS 27.
        os: [xcode-27, macos-26, ubuntu-24.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - run: .ci/prepare-runner
      - id: build
        run: cargo build --locked
      - run: tests/run
        timeout-minutes: 120
      - name: Install the service, and run doctor
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: .ci/try-service target/debug/plexus reports
        timeout-minutes: 30
      - name: Keep the sandbox's denials
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: mkdir -p reports && /usr/bin/log show --last 3h --style compact --predicate 'sender == "Sandbox"' >reports/denials.log
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.os }}
          path: reports
