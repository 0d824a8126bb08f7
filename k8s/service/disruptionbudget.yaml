apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: endpoint
spec:
  minAvailable: 1
  # A worker with no replica on it is not ready, and should not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: serving, ray.io/node-type: worker}
