# Ray listens on dozens of ports, many of them random. The first policy closes all, and the others open what is needed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: training
spec:
  podSelector: &training
    matchLabels: {app.kubernetes.io/component: training}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *training}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: serving
spec:
  podSelector: &serving
    matchLabels: {app.kubernetes.io/component: serving}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: *serving}]
    - from:
        - namespaceSelector:
            matchLabels: {csiray/client: "true"}
      ports: [{port: 8000}]
---
# The operator follows jobs and deploys Serve through the head's dashboard, and a RayJob's submitter submits there.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dashboard
spec:
  podSelector:
    matchLabels: {ray.io/node-type: head}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
        - podSelector:
            matchLabels: {app.kubernetes.io/component: submitter}
      ports: [{port: 8265}]
