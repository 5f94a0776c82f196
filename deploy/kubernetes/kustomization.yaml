# Leave out the component that you do not want. docs/sharding.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  - job # one run, in shards
  - cronjob # a periodic check
images:
  - name: assay
    newName: assay # the image that you built and pushed
    newTag: latest
