apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - cronjob.yaml
configMapGenerator:
  - name: assay-check
    files:
      - scenario.yaml
      - check.sh
