# The one place that names the images. Manifests say "image: manager", and whatever ships a pod includes this component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: manager
    newName: registry.example/understudy/manager
    newTag: v0.4.0
  - name: sentinel
    newName: registry.example/understudy/sentinel
    newTag: v0.4.0
  - name: rebalancer
    newName: registry.example/understudy/rebalancer
    newTag: v0.4.0
