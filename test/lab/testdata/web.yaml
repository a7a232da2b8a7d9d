# A workload that is written to survive the draining of a node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app: web}
      containers:
        - name: web
          image: quay.io/lab/web:1
          # As the first process, httpd would ignore SIGTERM, and kubespray's drain would wait for five minutes.
          command:
            - sh
            - -ec
            - |
              trap 'sleep 10; exit' TERM
              hostname >/tmp/index.html
              httpd -f -p 8080 -h /tmp &
              wait
          resources:
            requests: {cpu: 100m}
          readinessProbe:
            httpGet: {port: 8080}
            timeoutSeconds: 5
            periodSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  selector: {app: web}
  ports:
    - {port: 8080, nodePort: 30080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
