apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep-factory
spec:
  # Two shells read this line in turn, so put any value that needs quotes in a config file.
  entrypoint: python jobs/sweep_factory.py factory compute.workers=4 compute.gpus_per_worker=1
  # A retry gets a new cluster, and resumes the run from storage.
  backoffLimit: 2
  preRunningDeadlineSeconds: 1800
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec: {}
  # The operator adds the command and the token. Its own template would not pass the restricted Pod Security level.
  submitterPodTemplate:
    metadata:
      labels: {app.kubernetes.io/component: submitter}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: submitter
          image: csiray-cpu
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
