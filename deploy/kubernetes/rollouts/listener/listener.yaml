apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-duel
spec:
  # Two listeners at once would measure each other.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: assay
      app.kubernetes.io/component: duel
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: duel
          image: assay
          command:
            - assay
            - duel
            - /etc/assay/scenario.yaml
            - --policy
            - /etc/assay/policy.yaml
            - --baseline=$(STABLE_URL)
            - --candidate=$(CANARY_URL)
            - --model=$(MODEL)
            # These are chosen for the 30 minutes that a controller waits. The planned rounds run whatever the time.
            - --wait-ready=2m
            - --timeout=30s
            - --max-time=20m
            - --key=env://SIGNING_KEY
            # There is no password. The NetworkPolicy beside the controller's manifest says who may call.
            - --listen=0.0.0.0:9878
            - --out
            - /results/duels
          envFrom:
            - configMapRef:
                name: assay-services
          env:
            - name: SIGNING_KEY
              valueFrom:
                secretKeyRef: {name: assay-signing, key: assay.key}
            - name: ASSAY_KEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: assay-signing, key: password}
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: assay-api, key: key, optional: true}
          ports:
            - {name: http, containerPort: 9878}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 5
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
            claimName: assay-duels
        - name: files
          configMap:
            name: assay-duel
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: assay-duel
spec:
  selector:
    app.kubernetes.io/name: assay
    app.kubernetes.io/component: duel
  ports:
    - {name: http, port: 9878, targetPort: http}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: assay-duels
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 2Gi
