# Builds the wheel and the archive for each target, and tests them on its real system.
name: wheels
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
env:
  ORT_DISABLE_TELEMETRY: "1"
defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        target: [linux-x86_64, linux-aarch64, windows-x86_64, windows-arm64, macos-arm64]
    steps:
      - uses: actions/checkout@v4
      - run: make wheels TARGET=${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: build/dist/

  test:
    needs: build
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x86_64, system: ubuntu-24.04 }
          - { target: linux-aarch64, system: ubuntu-24.04-arm }
          - { target: windows-x86_64, system: windows-2025 }
          - { target: windows-arm64, system: windows-11-arm }
          - { target: macos-arm64, system: macos-15 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: build/dist/
      - name: The wheel
        run: |
          python -m pip install "$(ls build/dist/*.whl)[test]"
          python -m pytest -rs
      - name: The archive
        run: |
          python -c 'import glob, shutil; shutil.unpack_archive(*glob.glob("build/dist/*-${{ matrix.target }}.*"), "unpacked")'
          unpacked/*/bin/onnxsplit* tests/models/tiny_decoder.onnx -n 3 --prove --verify
      - name: A build from source on that system
        run: |
          python -m pip install --force-reinstall .
          onnxsplit tests/models/tiny_decoder.onnx -n 3 --prove --verify
