apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - results.yaml
configMapGenerator:
  - name: assay-settings
    envs:
      - settings.env
