apiVersion: ray.io/v1
kind: RayService
metadata:
  name: endpoint
  annotations:
    # The model to serve. RUNS stands for the storage in ../settings. To roll out another, change this and apply again.
    csiray/bundle: RUNS/factory_quick/best
spec:
  # `bundle` has to stay last.
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: csiray
        route_prefix: /
        import_path: csiray.serving.deployment:application
        args:
          replicas: {min: 2, max: 4, cpus: 1}
          bundle: from-the-annotation
  excludeHeadPodFromServeSvc: true

  rayClusterConfig:
    rayVersion: 2.61.0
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
      rayStartParams: {num-cpus: "0"}
      template:
        metadata:
          labels: &labels {app.kubernetes.io/component: serving}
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
                requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 2Gi}
                limits: {cpu: "2", memory: 4Gi}
              # The operator makes the endpoint's Service from the port named `serve` on the head.
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              env: &serving
                - name: CSIRAY_API_KEY
                  valueFrom: {secretKeyRef: {name: api-key, key: key}}
                - {name: RAY_SERVE_THROUGHPUT_OPTIMIZED, value: "1"}
                - {name: RAY_SERVE_ENABLE_HA_PROXY, value: "1"}
                - {name: RAY_SERVE_HAPROXY_NBTHREAD, value: "2"}
                - {name: RAY_SERVE_HAPROXY_RETRY_ON, value: conn-failure empty-response}
                - {name: RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S, value: "1"}
                - {name: RAY_USE_UVLOOP, value: "0"}
                # Serve would give up on a proxy that takes 15 s to start, as one can on a busy node.
                - {name: RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S, value: "30"}
              envFrom: &storage [{secretRef: {name: storage}}]
              securityContext: *confined
              volumeMounts: &mounts
                - {name: tmp, mountPath: /tmp}
                - {name: shm, mountPath: /dev/shm}
              readinessProbe:
                httpGet: {path: /api/healthz, port: 52365}
                periodSeconds: 5
                timeoutSeconds: 5
                failureThreshold: 10
              livenessProbe: &alive
                httpGet: {path: /api/healthz, port: 52365}
                timeoutSeconds: 5
                failureThreshold: 30

    workerGroupSpecs:
      - groupName: replicas
        minReplicas: 2
        # Twice the replicas, since a rollout starts the new ones before it stops the old.
        maxReplicas: 8
        # One replica a pod. The other CPU is HAProxy's and Ray's.
        rayStartParams: {num-cpus: "1"}
        template:
          metadata: {labels: *labels}
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            volumes: *volumes
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector: {matchLabels: *labels}
            containers:
              - name: ray
                image: csiray-cpu
                resources:
                  requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 2Gi}
                  limits: {cpu: "2", memory: 4Gi}
                ports: [{name: serve, containerPort: 8000}]
                env: *serving
                envFrom: *storage
                securityContext: *confined
                volumeMounts: *mounts
                # HAProxy answers this itself, without the key, while it has a replica to send to.
                # The operator's own probe would need wget in the image.
                readinessProbe:
                  httpGet: {path: /-/healthz, port: 8000}
                  periodSeconds: 5
                  timeoutSeconds: 2
                  failureThreshold: 1
                livenessProbe: *alive
