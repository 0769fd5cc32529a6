# Lets a driver that spark-submit.sh starts on Kubernetes make and remove its executors.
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
