# The serving certificate has a long-lived CA. Were it self-signed, each renewal would change the CA bundle a minute
# before the kubelet updates the pods' files, and evictions would pass meanwhile.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: understudy-self-signed
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: understudy-ca
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  isCA: true
  commonName: understudy-ca
  duration: 87600h
  secretName: understudy-ca
  privateKey:
    algorithm: ECDSA
    # A renewed CA with the same key still vouches for the certificates that are being served.
    rotationPolicy: Never
  issuerRef:
    name: understudy-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: understudy-ca
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  ca:
    secretName: understudy-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: understudy-webhook
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  dnsNames: [understudy-webhook.understudy-system.svc]
  secretName: understudy-webhook-tls
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: understudy-ca
