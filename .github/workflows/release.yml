# Builds every package on its own system. For a tag, it attaches them to a draft release; it publishes to no registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: clients/wheel
          rust-toolchain: "1.95"
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --profile dist --out ../../dist
      - name: Install the wheel, and stop a loop through a hook that it wired
        run: |
          python -m pip install pytest dist/*.whl
          python -m pytest tests/packages/test_here.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl

  release:
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - name: Make the npm package and the archives
        run: |
          npm ci --prefix clients/npm
          .ci/repack.py dist
          pipx run build --wheel --outdir dist clients/python
          (cd dist && sha256sum -- de*monitor* >SHA256SUMS)
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # The wheel has the crate's version, and the npm package its own. Both must be the tag's.
          version=${GITHUB_REF_NAME#v}
          ls "dist/de_monitor-$version"-*.whl "dist/de-monitor-$version.tgz"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
