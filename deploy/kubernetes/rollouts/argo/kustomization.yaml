# rollout.yaml is not applied: it shows what your own Rollout needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../listener
  - callers.yaml
  - analysis.yaml
configMapGenerator:
  - name: assay-services
    envs:
      - services.env
