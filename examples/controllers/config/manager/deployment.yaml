apiVersion: apps/v1
kind: Deployment
metadata:
  name: deed-manager
  namespace: deed-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: deed-manager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: deed-manager}
    spec:
      serviceAccountName: deed-manager
      containers:
        - name: manager
          image: deed-manager # Your own build of cmd/manager.
          args: [--installation=auto, "--controllers=iamrole,cluster", "--metrics-bind-address=:8080"]
          envFrom:
            - secretRef: {name: cloud-credentials, optional: true}
          ports:
            - {name: metrics, containerPort: 8080}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
