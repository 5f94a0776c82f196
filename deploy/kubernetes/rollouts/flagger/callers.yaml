# Only the controller may start a duel. Name the namespace that it runs in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: assay-duel
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/component: duel
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: http
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: flagger-system
          podSelector:
            matchLabels:
              app.kubernetes.io/name: flagger # from the Helm chart; Flagger's kustomization sets app: flagger instead
