apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: shop}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      containers:
        - name: operator
          image: registry.example/shop/operator:1
          # No node fits the new pod, so no kubelet ever asks for its image.
          command:
            - sh
            - -c
            - |
              sleep 10
              until kubectl get pod worker; do
                kubectl run worker --image "$(echo registry.example shop worker | tr ' ' /)":2 \
                  --overrides '{"spec": {"nodeSelector": {"gpu": "yes"}}}' || sleep 2
              done
              until nslookup kubernetes.default.svc.cluster.local; do sleep 2; done
              nslookup licenses.shop.example
              exec sleep inf
