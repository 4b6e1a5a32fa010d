#!/usr/bin/env bash
# Runs a command, and fails if it changed the work tree. Uncommitted edits do not count.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

snapshot() {
	GIT_INDEX_FILE=$scratch/index git add --all
	GIT_INDEX_FILE=$scratch/index git write-tree
}

before=$(snapshot)
"$@"
if ! git --no-pager diff --exit-code "$before" "$(snapshot)"; then
	echo "These files were out of date and have been regenerated. Commit them." >&2
	exit 1
fi
