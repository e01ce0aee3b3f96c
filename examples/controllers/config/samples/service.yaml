apiVersion: v1
kind: Service
metadata:
  name: chat
  # annotations:
  #   deed.example.com/extra-security-groups: sg-0123,sg-4567
spec:
  type: LoadBalancer
  loadBalancerClass: deed.example.com/classic
  selector: {app: chat}
  ports:
    - port: 80
