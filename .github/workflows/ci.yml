name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.resolution }} dependencies
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
        resolution: [highest]
        include:
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
    env:
      UV_RESOLUTION: ${{ matrix.resolution }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # A test gives our own history to a git server.
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Linux'
        name: Install system programs, and allow the tests' network namespaces
        run: |
          .ci/install
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./scripts/test --all
      - if: matrix.os == 'ubuntu-latest' && matrix.python == '3.11' && matrix.resolution == 'highest'
        run: |
          ./scripts/lint
          ./scripts/smoke
