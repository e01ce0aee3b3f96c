apiVersion: v1
kind: Namespace
metadata:
  name: deed-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deed-manager
  namespace: deed-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: deed-system-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: deed-manager}
subjects:
  - {kind: ServiceAccount, name: deed-manager, namespace: deed-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deed-manager
  namespace: deed-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deed-manager}
subjects:
  - {kind: ServiceAccount, name: deed-manager, namespace: deed-system}
