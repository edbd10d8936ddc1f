name: Newest dependencies

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.14"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install system programs, and allow the tests' network namespaces
        run: |
          .ci/install
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./scripts/latest
