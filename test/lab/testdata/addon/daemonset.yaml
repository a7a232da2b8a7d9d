apiVersion: v1
kind: Namespace
metadata:
  name: witness
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: witness
  namespace: witness
spec:
  selector:
    matchLabels: {app: witness}
  template:
    metadata:
      labels: {app: witness}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations:
        - operator: Exists
      containers:
        - name: witness
          image: docker.io/library/busybox:1.36.1
          # A node that has these bytes under another name still asks the site for this one.
          imagePullPolicy: Always
          command: [sleep, "86400"]
