#!/usr/bin/env bash
# Rewrites the lock files in requirements/ from the .in files beside them. Usage: ./run scripts/lock.sh [--upgrade]
set -euo pipefail
cd "$(dirname "$0")/../requirements"
for group in demo test ros-build; do
  uv pip compile --quiet --python python3 --no-header --no-annotate "$@" "$group.in" --output-file "$group.txt"
done
