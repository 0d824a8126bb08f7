apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [raycluster.yaml]
components: [../settings]
replacements:
  - source: {kind: RayCluster, fieldPath: metadata.annotations.csiray/runs}
    targets:
      - select: {kind: RayCluster}
        fieldPaths: ["spec.headGroupSpec.template.spec.containers.0.env.[name=CSIRAY_RUNS].value"]
