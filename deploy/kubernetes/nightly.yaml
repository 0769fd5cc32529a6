# A night's work fits one pod, with Spark in local mode. Set the image and the workspace, and put
# the keys of the bucket in a secret:
#
#   kubectl create secret generic metaindex-s3 \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: batch/v1
kind: CronJob
metadata:
  name: metaindex-nightly
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 43200
  jobTemplate:
    spec:
      backoffLimit: 3
      podFailurePolicy:
        rules:
          # A missing or refused file needs a person. Any other failure is tried again.
          - action: FailJob
            onExitCodes: {containerName: nightly, operator: In, values: [3, 4]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 185, fsGroup: 185}
          initContainers:
            - name: download
              image: metaindex:latest
              args: [metaindex, download, updates, /data/updates]
              volumeMounts:
                - {name: data, mountPath: /data}
          containers:
            - name: nightly
              image: metaindex:latest
              args: [metaindex, nightly, -w, "s3a://BUCKET/work", /data/updates]
              env:
                - {name: METAINDEX_CACHE, value: /data/cache}
                - {name: NUMBA_CACHE_DIR, value: /data/cache/kernels}
              envFrom:
                - secretRef: {name: metaindex-s3}
              resources:
                requests: {cpu: "4", memory: 12Gi}
                limits: {cpu: "4", memory: 12Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: metaindex-data}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: metaindex-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
