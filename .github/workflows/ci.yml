name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's browsers, which Ubuntu has only as snaps.
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - run: .ci/run

  first-command:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, bin: .venv/Scripts }
          - { os: macos-latest, bin: .venv/bin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m venv .venv
      - run: ${{ matrix.bin }}/pip install .
      - run: ${{ matrix.bin }}/dragsim curves --rho 0.8 --c 1.96
