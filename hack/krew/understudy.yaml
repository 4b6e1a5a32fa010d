apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: understudy
spec:
  shortDescription: See what a drain would do before you start it
  description: |
    Says what draining a node would do to each of its pods: which would
    suffer an outage, and which would stall the drain. That changes nothing,
    and needs no operator.

    With the Understudy operator, it also shows what is protected and what is
    being held, moves a pod without downtime, and releases a stuck drain.
  caveats: |
    For tab completion, put a link named kubectl_complete-understudy on your PATH:
      ln -s kubectl-understudy "${KREW_ROOT:-$HOME/.krew}/bin/kubectl_complete-understudy"
  # make krew appends the version and the platforms.
