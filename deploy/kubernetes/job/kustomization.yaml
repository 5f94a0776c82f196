apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - job.yaml
configMapGenerator:
  - name: assay-job
    files:
      - scenario.yaml
      - shard.sh
      - merge.sh
