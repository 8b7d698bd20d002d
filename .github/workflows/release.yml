# Untried: actionlint checks this file, and its script is tested on Linux.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-26, container: '' }
          - { os: macos-26-intel, container: '' }
          # A binary needs a C library as new as the one that it was built with: here 2.36.
          - { os: ubuntu-24.04, container: 'rust:1-bookworm' }
          - { os: ubuntu-24.04-arm, container: 'rust:1-bookworm' }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: ${{ !matrix.container }}
        run: .ci/prepare-runner
      - run: .ci/release dist
        env:
          RELEASE_TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
      - uses: actions/upload-artifact@v7
        with:
          name: archive-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  draft:
    if: ${{ github.ref_type == 'tag' }}
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
