apiVersion: deed.example.com/v1alpha1
kind: Cluster
metadata:
  name: edge
spec:
  identityID: /subscriptions/5ab5c417-0000-4000-8000-000000000001/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/web
