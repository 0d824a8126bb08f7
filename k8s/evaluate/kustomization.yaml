# The sweep's RayJob with another command: every method, seed and label ratio on the office.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../sweep]
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /metadata/name, value: evaluate}
      - op: replace
        path: /spec/entrypoint
        value: python jobs/evaluate.py office_methods compute.workers=4 compute.gpus_per_worker=1
