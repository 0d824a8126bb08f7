# A standing cluster for `ray job submit`, of which only the head stays up. Each RayJob gets its own copy of this spec.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: csiray
spec:
  rayVersion: 2.61.0
  # The operator makes the token, in a Secret named after the cluster.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    securityContext: &confined
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts: [{name: tmp, mountPath: /tmp}]

  headGroupSpec:
    # The head runs a job's driver, and no training.
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        labels: &labels {app.kubernetes.io/component: training}
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec:
        securityContext: &user
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        volumes: &volumes
          - {name: tmp, emptyDir: {}}
          - {name: shm, emptyDir: {medium: Memory}}
        containers:
          - name: ray
            image: csiray-cpu
            resources:
              requests: {cpu: "2", memory: 8Gi, ephemeral-storage: 10Gi}
              limits: {cpu: "2", memory: 8Gi}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
            env: [{name: CSIRAY_RUNS, value: from-settings}]
            envFrom: &storage [{secretRef: {name: storage}}]
            securityContext: *confined
            volumeMounts: &mounts
              - {name: tmp, mountPath: /tmp}
              - {name: shm, mountPath: /dev/shm}
            readinessProbe: &ready
              httpGet: {path: /api/healthz, port: 52365}
              periodSeconds: 5
              timeoutSeconds: 5
              failureThreshold: 10
            # Five minutes, since a node whose CPUs are all training can be slow to answer.
            livenessProbe: &alive
              httpGet: {path: /api/healthz, port: 52365}
              timeoutSeconds: 5
              failureThreshold: 30

  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata: {labels: *labels}
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: ray
              image: csiray-cpu
              resources:
                requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 20Gi}
                limits: {cpu: "4", memory: 16Gi}
              envFrom: *storage
              securityContext: *confined
              volumeMounts: *mounts
              readinessProbe: *ready
              livenessProbe: *alive

    - groupName: gpu
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        metadata: {labels: *labels}
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray
              image: csiray-cuda
              resources:
                requests: {cpu: "6", memory: 24Gi, ephemeral-storage: 20Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
              envFrom: *storage
              securityContext: *confined
              volumeMounts: *mounts
              readinessProbe: *ready
              livenessProbe: *alive
