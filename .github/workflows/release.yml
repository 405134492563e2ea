# Builds and tests the wheels and the sdist, and keeps them as artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --strip --out dist
          manylinux: "2014"
      - name: Run the main job with NumPy alone
        run: |
          python -m pip install dist/*.whl
          python tests/installed.py
      - name: Run the tests against the wheel
        run: |
          python -m pip install --upgrade pip
          python -m pip install --group test
          python -m pytest tests/python
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from it and run the main job
        run: |
          python -m pip install dist/*.tar.gz
          python tests/installed.py
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
