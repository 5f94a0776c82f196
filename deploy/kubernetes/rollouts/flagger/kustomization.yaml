# canary.yaml is not applied: it shows what your own Canary needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../listener
  - callers.yaml
configMapGenerator:
  - name: assay-services
    envs:
      - services.env
