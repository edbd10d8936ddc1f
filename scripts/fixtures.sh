#!/usr/bin/env bash
# Refreshes the committed client in tests/fixtures/caller.
set -euo pipefail
source "$(dirname "$0")/env.sh"

uv run --directory tests/fixtures/caller --project "$PWD" holon types generate ../orders
