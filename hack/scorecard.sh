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

# One test logs every CRD whole, so the full report is shown only on a failure.
if ! report=$("$1" scorecard ./bundle --kubeconfig "$E2E_KUBECONFIG" --namespace default --wait-time 5m "${flags[@]}"); then
  cut -c1-200 <<<"$report"
  exit 1
fi
grep -E '^\s(Name|State): ' <<<"$report" | paste - -

# A run that leaves tests out exits with 0 too.
passed=$(grep -c 'State: pass' <<<"$report")
wanted=$(grep -c 'entrypoint:' bundle/tests/scorecard/config.yaml)
echo "scorecard: $passed of $wanted tests passed"
((passed == wanted))
