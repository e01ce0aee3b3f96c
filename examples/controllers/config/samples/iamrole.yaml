apiVersion: deed.example.com/v1alpha1
kind: IAMRole
metadata:
  name: api
spec:
  roleName: shop-api
  ifExists: AdoptAndKeep
  trustPolicy: |
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}
