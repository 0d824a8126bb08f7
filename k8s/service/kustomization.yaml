apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rayservice.yaml, disruptionbudget.yaml]
components: [../settings]
# The Serve config is one string, so the bundle's URI is put together in an annotation, and then appended.
replacements:
  - source: {kind: RayService, fieldPath: metadata.annotations.csiray/runs}
    targets:
      - select: {kind: RayService}
        fieldPaths: [metadata.annotations.csiray/bundle]
        options: {delimiter: /, index: 0}
  - source: {kind: RayService, fieldPath: metadata.annotations.csiray/bundle}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]
        options: {delimiter: "bundle: ", index: 1}
