#!/bin/bash
# Gives each certificate of a control plane host, but the CAs', an end in the past. It needs OpenSSL 3.4.
set -euo pipefail
export PATH=/usr/local/bin:$PATH
# openssl signs no certificate that the system trusts already.
export SSL_CERT_FILE=/dev/null SSL_CERT_DIR=/nonexistent
kubernetes=/etc/kubernetes
etcd=/etc/ssl/etcd/ssl

# expire FILE CA KEY keeps a private key that follows the certificate.
expire() {
  local expired key
  expired=$(openssl x509 -in "$1" -CA "$2" -CAkey "$3" -not_before 20200101000000Z -not_after 20210101000000Z)
  key=$(sed -n '/BEGIN .*PRIVATE KEY/,/END .*PRIVATE KEY/p' "$1")
  printf '%s\n' "$expired" "$key" >"$1"
}

systemctl stop kubelet
sed 's/^certificateValidityPeriod:.*/certificateValidityPeriod: 1s/' "$kubernetes/kubeadm-config.yaml" >short.yaml
kubeadm certs renew all --config short.yaml
expire /var/lib/kubelet/pki/kubelet-client-current.pem "$kubernetes"/ssl/ca.{crt,key}
for file in "$etcd"/{member,admin,node}-*.pem; do
  [[ $file == *-key.pem ]] || expire "$file" "$etcd"/{ca,ca-key}.pem
done

# As after a power cut, no connection from before is left.
systemctl restart --no-block etcd
crictl pods --quiet --label tier=control-plane | xargs crictl rmp --force
systemctl start kubelet
