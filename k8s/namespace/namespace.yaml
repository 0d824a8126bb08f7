apiVersion: v1
kind: Namespace
metadata:
  name: csiray
  labels:
    pod-security.kubernetes.io/enforce: restricted
