apiVersion: v1
kind: Secret
metadata:
  name: jack-key
stringData:
  key: not-a-real-key
---
apiVersion: deed.example.com/v1alpha1
kind: Consumer
metadata:
  name: jack
spec:
  username: jack
  secretName: jack-key
