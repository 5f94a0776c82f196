apiVersion: batch/v1
kind: CronJob
metadata:
  name: assay-check
spec:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  # Two checks at once would measure each other.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      # A failed gate is an answer, and is not tried again until it passes.
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: assay
            app.kubernetes.io/component: check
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
          containers:
            - name: check
              image: assay
              command: [/bin/sh, /etc/assay/check.sh]
              envFrom:
                - configMapRef:
                    name: assay-settings
              env:
                - name: POD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: RUN
                  value: /results/checks/$(POD)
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
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: results, mountPath: /results}
                - {name: files, mountPath: /etc/assay, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: results
              persistentVolumeClaim:
                claimName: assay-results
            - name: files
              configMap:
                name: assay-check
            - name: scratch
              emptyDir: {}
