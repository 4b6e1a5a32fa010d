#!/usr/bin/env bash
# scorecard.sh OPERATOR_SDK SCORECARD_TEST IMAGE
#
# Runs the bundle's scorecard under hack/with-cluster.sh. labcluster cannot pull, so it gets the images from programs at hand.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=()
if [[ $E2E_KUBECONFIG == "${LAB_DIR:-}/kubeconfig" ]]; then
  hack/labcluster load "$3" "$2"
  hack/labcluster load lab.test/untar:1 "$(command -v busybox)"
  flags=(--untar-image lab.test/untar:1)
fi

results=$(mktemp)
trap 'rm -f "$results"' EXIT
"$1" scorecard ./bundle --kubeconfig "$E2E_KUBECONFIG" --namespace default --wait-time 5m "${flags[@]}" | tee "$results"

# A run in which no test was selected exits with 0 too.
passed=$(grep -c 'State: pass' "$results" || true)
wanted=$(grep -c 'entrypoint:' bundle/tests/scorecard/config.yaml)
echo "scorecard: $passed of $wanted tests passed"
((passed == wanted))
