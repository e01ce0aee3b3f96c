# Run this before removing the manager or its CRDs. In a Helm chart, the annotation does that.
apiVersion: batch/v1
kind: Job
metadata:
  name: deed-uninstall
  namespace: deed-system
  annotations:
    helm.sh/hook: pre-delete
spec:
  template:
    spec:
      serviceAccountName: deed-manager
      restartPolicy: Never # So that the log of each attempt, which lists what was abandoned, stays.
      containers:
        - name: uninstall
          image: deed-manager # Your own build of cmd/manager.
          # Keep the first two as the Deployment has them. "drain" deletes the resources.
          args: [--installation=auto, "--controllers=iamrole,cluster", --uninstall=abandon, --deployment=deed-manager]
          envFrom:
            - secretRef: {name: cloud-credentials, optional: true}
