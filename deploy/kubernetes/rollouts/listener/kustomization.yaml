# What both controllers call. Apply ../argo or ../flagger, in the namespace of the service. docs/ci.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - listener.yaml
configMapGenerator:
  - name: assay-duel
    files:
      - scenario.yaml
      - policy.yaml
images:
  - name: assay
    newName: assay # the image that you built and pushed
    newTag: latest
