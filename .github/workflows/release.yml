name: Release

on:
  push:
    tags: ["*-v[0-9]*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-latest
    outputs:
      distribution: ${{ steps.tag.outputs.distribution }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: tag
        name: Check the tag against the distribution's version
        run: |
          distribution=$(python3 scripts/release_tag.py "$GITHUB_REF_NAME")
          echo "distribution=$distribution" >> "$GITHUB_OUTPUT"

  test:
    needs: version
    uses: ./.github/workflows/ci.yml

  build:
    needs: [version, test]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - run: uv build --package "$DISTRIBUTION" --no-sources
        env:
          DISTRIBUTION: ${{ needs.version.outputs.distribution }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  # The only job that can publish runs none of the project's code.
  publish:
    needs: [version, build]
    runs-on: ubuntu-latest
    environment: release-${{ needs.version.outputs.distribution }}
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
