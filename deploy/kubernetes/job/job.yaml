apiVersion: batch/v1
kind: Job
metadata:
  name: assay
spec:
  completionMode: Indexed
  # The number of shards. Keep parallelism, and SHARDS below, the same.
  completions: 4
  parallelism: 4
  # A shard that ran again would run alone.
  backoffLimit: 0
  activeDeadlineSeconds: 7200
  template:
    metadata:
      labels:
        app.kubernetes.io/name: assay
        app.kubernetes.io/component: shard
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: assay
              app.kubernetes.io/component: shard
      # The shard is an init container so that the merge follows it.
      initContainers:
        - name: shard
          image: assay
          command: [/bin/sh, /etc/assay/shard.sh]
          envFrom: &settings
            - configMapRef:
                name: assay-settings
          env: &env
            - name: SHARDS
              value: "4"
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: JOB_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
            - name: RUN
              value: /results/jobs/$(JOB_UID)
            - name: FILES
              value: /etc/assay
            - name: SIGNING_KEY
              valueFrom:
                secretKeyRef: {name: assay-signing, key: assay.key}
            - name: TRUSTED_KEY
              valueFrom:
                secretKeyRef: {name: assay-signing, key: assay.pub}
            - name: ASSAY_KEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: assay-signing, key: password}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: assay-api, key: key, optional: true}
          # There is no limit on CPU, since a throttled client times badly.
          resources: &resources
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts: &mounts
            - {name: results, mountPath: /results}
            - {name: files, mountPath: /etc/assay, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: merge
          image: assay
          command: [/bin/sh, /etc/assay/merge.sh]
          envFrom: *settings
          env: *env
          resources: *resources
          securityContext: *confined
          volumeMounts: *mounts
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: assay-results
        - name: files
          configMap:
            name: assay-job
        - name: scratch
          emptyDir: {}
