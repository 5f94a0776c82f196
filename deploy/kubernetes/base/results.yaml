apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: assay-results
spec:
  # Pods on several nodes write here, so the storage class must be a shared one, such as NFS.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
