apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-manager
