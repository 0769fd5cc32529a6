# Tidies the workspace of nightly.yaml every week. Set the same image and workspace here.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: metaindex-maintain
spec:
  schedule: "0 12 * * 0"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 43200
  jobTemplate:
    spec:
      # It exits with 75 while another job is writing, and is then tried again.
      backoffLimit: 6
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 185}
          containers:
            - name: maintain
              image: metaindex:latest
              args: [metaindex, maintain, -w, "s3a://BUCKET/work"]
              envFrom:
                - secretRef: {name: metaindex-s3}
              resources:
                requests: {cpu: "4", memory: 12Gi}
                limits: {cpu: "4", memory: 12Gi}
