# Plans to retire GKE's preemptible nodes in the afternoon, two hours apart. Remove suspend to follow the plan.
apiVersion: apps.understudy.sh/v1alpha1
kind: NodeRotation
metadata:
  name: preemptible
spec:
  nodeSelector:
    matchLabels:
      cloud.google.com/gke-preemptible: "true"
  lifetime: 24h
  allowedHours: ["12:00 - 17:00"]
  timeZone: Europe/Berlin
  minInterval: 2h
  removal: DeleteGCEInstance
  suspend: true
