apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rayjob.yaml, ../cluster]
components: [../settings]
# The RayCluster lends its spec to the job, and is left out of the output.
patches:
  - target: {kind: RayCluster}
    patch: |
      - {op: add, path: /metadata/annotations/config.kubernetes.io~1local-config, value: "true"}
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
