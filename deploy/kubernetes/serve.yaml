# One pod, since the reviews are in one file on its volume. Set the image, the workspace and the
# region, make the secret that nightly.yaml describes, and one more for the tokens:
#
#   kubectl create secret generic metaindex-tokens --from-file=tokens
#
# Tokens travel with each request, so expose the Service only through an ingress with HTTPS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metaindex-serve
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: metaindex-serve}
  template:
    metadata:
      labels: {app: metaindex-serve}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 185, fsGroup: 185}
      terminationGracePeriodSeconds: 60
      containers:
        - name: serve
          image: metaindex:latest
          command: [metaindex, serve]
          args:
            - --workspace=s3a://BUCKET/work
            - --host=0.0.0.0
            - --tokens=/secrets/tokens
            - --reviews=/data/reviews.sqlite
          env:
            - {name: METAINDEX_CACHE, value: /data/cache}
            - {name: NUMBA_CACHE_DIR, value: /data/cache/kernels}
            # With a region, and no Spark to ask, S3 is reached with no JVM.
            - {name: AWS_REGION, value: REGION}
            - {name: SPARK_HOME, value: ""}
          envFrom:
            - secretRef: {name: metaindex-s3}
          ports:
            - {name: http, containerPort: 8000}
          # The first start copies the model and compiles the kernels.
          startupProbe:
            httpGet: {path: /health, port: http}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tokens, mountPath: /secrets, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: metaindex-reviews}
        - name: tokens
          secret: {secretName: metaindex-tokens}
---
apiVersion: v1
kind: Service
metadata:
  name: metaindex-serve
spec:
  selector: {app: metaindex-serve}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: metaindex-reviews
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
