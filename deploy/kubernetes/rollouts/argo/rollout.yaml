# An example, for a Deployment named llm and the two Services that services.env names.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: llm
spec:
  replicas: 4
  selector:
    matchLabels:
      app: llm
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: llm}
  strategy:
    canary:
      stableService: llm-stable
      canaryService: llm-canary
      steps:
        # With no traffic router, this gives each side two pods and half of the users' requests.
        - setWeight: 50
        - analysis:
            templates:
              - templateName: assay-duel
            args:
              - name: namespace
                valueFrom:
                  fieldRef: {fieldPath: metadata.namespace}
              - name: stable
                valueFrom: {podTemplateHashValue: Stable}
              - name: canary
                valueFrom: {podTemplateHashValue: Latest}
