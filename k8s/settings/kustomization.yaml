# What differs from one site to the next. Every other folder takes it from here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

namespace: csiray

images:
  - {name: csiray-cpu, newName: registry.example/csiray, newTag: 0.1.0-cpu}
  - {name: csiray-cuda, newName: registry.example/csiray, newTag: 0.1.0-cu130}

commonAnnotations:
  # Each run gets a folder below this. Give no ?query: the endpoint and region go in the Secret `storage`.
  csiray/runs: s3://csiray/runs
