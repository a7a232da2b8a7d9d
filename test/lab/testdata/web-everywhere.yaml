# A workload that outlives the draining of a cluster's only node. It has no readiness probe, which
# would count as failed for a moment after each restart of the kubelet.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: quay.io/lab/web:1
          command: [sh, -c, "hostname >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  # A new node's pod counts as ready some seconds before kube-router has given the others a route to it.
  externalTrafficPolicy: Local
  selector: {app: web}
  ports:
    - {port: 8080, nodePort: 30080}
