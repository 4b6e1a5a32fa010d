#!/usr/bin/env bash
# with-cluster.sh [IMAGE.tar...] -- COMMAND...
#
# Runs a command with E2E_KUBECONFIG naming a cluster that has real nodes. KUBECONFIG is set to the same, so that the
# caller's current context is never used.
#
# If E2E_KUBECONFIG is set already, that cluster is used, and each image goes to the command in E2E_LOAD, if there is one.
# Otherwise a labcluster of E2E_NODES nodes is started with the images, and taken down afterwards.
set -euo pipefail

images=()
while [[ $1 != -- ]]; do images+=("$1") && shift; done
shift

if [[ -n ${E2E_KUBECONFIG:-} ]]; then
  [[ -f $E2E_KUBECONFIG ]] || { echo "E2E_KUBECONFIG: $E2E_KUBECONFIG is not a file" >&2 && exit 1; }
  E2E_KUBECONFIG=$(realpath "$E2E_KUBECONFIG")
  export KUBECONFIG=$E2E_KUBECONFIG
  if [[ -n ${E2E_LOAD:-} ]]; then
    for image in "${images[@]}"; do bash -c "$E2E_LOAD \"\$0\"" "$image"; done
  fi
  exec "$@"
fi

lab=$(dirname "$0")/labcluster
export LAB_NAME=e2e$$
export LAB_DIR=${TMPDIR:-/tmp}/labcluster-$LAB_NAME
export E2E_KUBECONFIG=$LAB_DIR/kubeconfig
trap '[[ ! -d $LAB_DIR ]] || "$lab" down' EXIT
"$lab" up "${E2E_NODES:-3}"
for image in "${images[@]}"; do "$lab" import "$image"; done
"$lab" run "$@"
