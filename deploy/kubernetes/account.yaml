# The rights to submit a job with spark-submit.sh, and for its driver to make and remove executors.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metaindex
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: metaindex
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, update, delete, deletecollection]
  # Whoever submits in cluster mode makes a policy that admits only the job's pods to its executors.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, get, list, watch, patch, update, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: metaindex
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: metaindex
subjects:
  - kind: ServiceAccount
    name: metaindex
