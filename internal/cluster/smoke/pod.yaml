# CoreDNS as a relay: a question put to it goes to the name server that every pod is given.
apiVersion: v1
kind: Pod
metadata:
  generateName: spraycan-smoke-
  labels:
    app.kubernetes.io/name: spraycan-smoke
  annotations:
    corefile: |
      .:1053 {
        forward . /etc/resolv.conf {
          prefer_udp
        }
      }
spec:
  activeDeadlineSeconds: 3600
  terminationGracePeriodSeconds: 0
  automountServiceAccountToken: false
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  containers:
    - name: relay
      image: %q
      imagePullPolicy: Always
      args: [-conf, /etc/relay/Corefile]
      volumeMounts:
        - {name: config, mountPath: /etc/relay}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        allowPrivilegeEscalation: false
        seccompProfile: {type: RuntimeDefault}
        # The binary has this file capability, and does not start without it.
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
  volumes:
    - name: config
      downwardAPI:
        items:
          - path: Corefile
            fieldRef: {fieldPath: "metadata.annotations['corefile']"}
