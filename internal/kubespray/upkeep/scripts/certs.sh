#!/bin/bash
# Lists and renews a node's certificates; it follows common.sh and x509.sh. kubeadm renews its own. The others are
# signed again with the keys that they have, so that no key leaves its host.

kubelet_pki=/var/lib/kubelet/pki
kubeadm_files=(
  "$SPRAYCAN_CERT_DIR"/{apiserver,apiserver-kubelet-client,apiserver-etcd-client,front-proxy-client}.crt
  "$SPRAYCAN_CERT_DIR"/etcd/{server,peer,healthcheck-client}.crt
  "$SPRAYCAN_CONFIG_DIR"/{admin,super-admin,controller-manager,scheduler}.conf
)
roots_kubeconfig=/root/.kube/config
# not_restarted stands for what the control plane holds in memory, from a renewal until the restart.
not_restarted=$SPRAYCAN_CONFIG_DIR/spraycan-not-restarted.crt

is_kubeconfig() { [[ $1 == *.conf || $1 == "$roots_kubeconfig" ]]; }

# holds_certificate FILE is false for a kubeconfig that names a file or a token, or has several users.
holds_certificate() {
  [[ -f $1 ]] || return
  ! is_kubeconfig "$1" || [[ $(grep -c 'client-certificate-data:' "$1") == 1 ]]
}

certificate_in() {
  if is_kubeconfig "$1"; then
    setting "$1" client-certificate-data | base64 --decode | encode
  else
    encode <"$1"
  fi
}

roots_kubeconfig_is_ours() {
  is_control_plane && holds_certificate "$roots_kubeconfig" &&
    is_signed_by "$SPRAYCAN_CERT_DIR/ca.crt" "$(certificate_in "$roots_kubeconfig")"
}

# A kubelet that has asked the cluster for its serving certificate has no use for its own.
kubelet_signs_its_own() {
  [[ -f $kubelet_pki/kubelet.crt && ! -e $kubelet_pki/kubelet-server-current.pem ]] &&
    openssl x509 -in "$kubelet_pki/kubelet.crt" -noout -issuer | grep -qE -- '-ca@[0-9]+"?$'
}

# report RENEWER FILE... answers with the certificate of each file that has one.
report() {
  local renewer=$1 file
  shift
  for file; do
    holds_certificate "$file" || continue
    answer certificate "$renewer $(certificate_in "$file" 2>/dev/null || echo unreadable) $file"
  done
}

step_list() {
  local etcd_dir=$SPRAYCAN_ETCD_CERT_DIR rotation=spraycan client ca
  if is_control_plane; then
    report nobody "$SPRAYCAN_CERT_DIR"/{ca,front-proxy-ca,etcd/ca}.crt
    report spraycan "${kubeadm_files[@]}" "$not_restarted"
    # kubeadm gives every API server the name of the first one's file.
    client=$(flag kube-apiserver etcd-certfile)
    [[ $client != "$etcd_dir"/* || -L $client ]] || report spraycan "$client"
    for ca in "$SPRAYCAN_CERT_DIR"/{ca,front-proxy-ca,etcd/ca}; do
      [[ ! -f $ca.crt || -f $ca.key ]] || answer missing-key "$ca.key"
    done
    answer signs kubernetes
  else
    report spraycan "$SPRAYCAN_CERT_DIR/apiserver-etcd-client.crt"
  fi
  ! roots_kubeconfig_is_ours || report spraycan "$roots_kubeconfig"

  report nobody "$etcd_dir/ca.pem"
  report spraycan "$etcd_dir"/{member,admin,node}-"$SPRAYCAN_HOST.pem"
  report kubespray "$SPRAYCAN_CALICO_CERT_DIR/cert.crt" "$SPRAYCAN_CILIUM_CERT_DIR/cert.crt"
  [[ ! -f $etcd_dir/ca-key.pem ]] || answer signs etcd

  if has_kubelet; then
    [[ $(setting "$SPRAYCAN_CONFIG_DIR/kubelet-config.yaml" rotateCertificates) != true ]] || rotation=kubelet
    report spraycan "$SPRAYCAN_CONFIG_DIR/kubelet.conf"
    report "$rotation" "$kubelet_pki/kubelet-client-current.pem"
    report kubelet "$kubelet_pki/kubelet-server-current.pem"
    ! kubelet_signs_its_own || report self "$kubelet_pki/kubelet.crt"
  fi
}

# sign AUTHORITY CERTIFICATE prints the certificate with new dates. It signs only what that CA has signed before.
sign() {
  local ca key days
  days=$(lifetime_in_days "$2")
  ((days > 365)) || days=365
  case $1 in
  kubernetes | kubelet) ca=$SPRAYCAN_CERT_DIR/ca.crt key=$SPRAYCAN_CERT_DIR/ca.key ;;
  kubeadm-etcd) ca=$SPRAYCAN_CERT_DIR/etcd/ca.crt key=$SPRAYCAN_CERT_DIR/etcd/ca.key ;;
  etcd) ca=$SPRAYCAN_ETCD_CERT_DIR/ca.pem key=$SPRAYCAN_ETCD_CERT_DIR/ca-key.pem days=$SPRAYCAN_ETCD_CERT_DAYS ;;
  esac
  [[ -f $key ]] || fail "this host has no $key"
  is_signed_by "$ca" "$2" || fail "$ca has not signed the certificate of $(field "$2" subject)"
  if [[ $1 == kubelet && $(field "$2" subject) != *system:node:* ]]; then
    fail "a kubelet has the certificate of $(field "$2" subject), which is no node's"
  fi
  sign_again "$2" "$ca" "$key" "$days" || fail "openssl could not sign the certificate of $(field "$2" subject)"
}

# with_certificate FILE CERTIFICATE prints the file with that in the place of its first certificate.
with_certificate() {
  if is_kubeconfig "$1"; then
    sed -E "s|(client-certificate-data:).*|\\1 $(decode "$2" | base64 --wrap=0)|" "$1"
  else
    decode "$2"
    awk '/-BEGIN CERTIFICATE-/ && !seen++ {skip = 1} !skip; /-END CERTIFICATE-/ {skip = 0}' "$1"
  fi
}

# replace FILE CERTIFICATE changes a file with one rename, and keeps its key, owner and mode.
replace() {
  local file
  file=$(realpath "$1")
  [[ $(public_key "$2") == "$(public_key "$(certificate_in "$1")")" ]] || fail "$1 has changed meanwhile"
  cp --preserve=all "$file" "$file.spraycan"
  with_certificate "$1" "$2" >"$file.spraycan"
  sync "$file.spraycan"
  mv "$file.spraycan" "$file"
  say "renewed $1"
}

# renew_here AUTHORITY FILE is for a host that has the CA's key.
renew_here() {
  local renewed
  renewed=$(sign "$1" "$(certificate_in "$2")")
  replace "$2" "$renewed"
}

# request AUTHORITY FILE asks another host to sign, in words that step_sign and step_renew take.
request() { ! holds_certificate "$2" || answer request "$1:$(certificate_in "$2"):$2"; }

# etcd_files prints the certificates of kubespray's etcd. An etcd host has those of the other hosts too, and
# kubespray hands out the first one's copies.
etcd_files() {
  local file
  for file in "$SPRAYCAN_ETCD_CERT_DIR"/{member,admin,node}-*.pem; do
    [[ -L $file ]] || ! grep -q 'BEGIN CERTIFICATE' "$file" || echo "$file"
  done
}

step_request() {
  local file
  if has_kubelet; then
    request kubelet "$SPRAYCAN_CONFIG_DIR/kubelet.conf"
    request kubelet "$kubelet_pki/kubelet-client-current.pem"
  fi
  is_control_plane || request kubeadm-etcd "$SPRAYCAN_CERT_DIR/apiserver-etcd-client.crt"
  [[ ! -f $SPRAYCAN_ETCD_CERT_DIR/ca-key.pem ]] || return 0
  while read -r file; do
    request etcd "$file"
  done < <(etcd_files)
}

step_sign() {
  local word authority certificate file
  for word; do
    IFS=: read -r authority certificate file <<<"$word"
    certificate=$(sign "$authority" "$certificate")
    answer signed "$authority:$certificate:$file"
  done
}

# kubeadm writes a key and then its certificate, so a failure puts the old files back.
renew_with_kubeadm() {
  local before=$SPRAYCAN_CONFIG_DIR/spraycan-before-renewal.tar present=() file
  for file in "${kubeadm_files[@]}"; do
    [[ ! -f $file ]] || present+=("$file")
    [[ $file != *.crt || ! -f ${file%.crt}.key ]] || present+=("${file%.crt}.key")
  done
  [[ -s $not_restarted ]] || decode "$(certificate_in "$SPRAYCAN_CONFIG_DIR/scheduler.conf")" >"$not_restarted"
  tar --create --absolute-names --dereference --file "$before" "${present[@]}"
  # With its file kubeadm needs no API server, which may have stopped with the old certificates.
  if ! kubeadm certs renew all --config "$SPRAYCAN_CONFIG_DIR/kubeadm-config.yaml" >"$before.log" 2>&1; then
    tar --extract --absolute-names --overwrite --file "$before"
    say "$(<"$before.log")" >&2
    rm "$before" "$before.log"
    fail "kubeadm could not renew the certificates, and the old ones are in place"
  fi
  rm "$before" "$before.log"
  say "renewed kubeadm's certificates"
}

# step_renew takes what other hosts have signed. It restarts only the kubelet, without which no static pod runs.
step_renew() {
  local word certificate file
  ! is_control_plane || renew_with_kubeadm
  ! roots_kubeconfig_is_ours || renew_here kubernetes "$roots_kubeconfig"
  if [[ -f $SPRAYCAN_ETCD_CERT_DIR/ca-key.pem ]]; then
    while read -r file; do
      renew_here etcd "$file"
    done < <(etcd_files)
  fi
  for word; do
    IFS=: read -r _ certificate file <<<"$word"
    replace "$file" "$certificate"
  done
  has_kubelet || return 0
  ! kubelet_signs_its_own || rm "$kubelet_pki"/kubelet.{crt,key}
  restart_kubelet
}

# serves ADDRESS FILE holds even if the server then asks for a client's certificate in vain.
serves() {
  local served
  served=$( (timeout 10 openssl s_client -connect "$1" </dev/null 2>/dev/null || true) | encode) || return
  [[ $served == "$(certificate_in "$2")" ]] || fail "$1 serves another certificate than $2"
}

# etcd reads its files for each connection. So it is not restarted, and its quorum is never at risk.
step_restart() {
  local url pod
  if [[ -n $(etcd_kind) ]]; then
    url=$(etcd_url)
    wait_until "etcd serves its new certificate" serves "${url#*://}" "$(etcd_setting cert-file)"
  fi
  is_control_plane || return 0
  for pod in kube-apiserver kube-controller-manager kube-scheduler; do
    wait_until "$pod is removed" remove_pod "$pod"
  done
  # It holds admin.conf in memory.
  [[ ! -f $SPRAYCAN_MANIFEST_DIR/kube-vip.yml ]] || wait_until "kube-vip is removed" remove_pod kube-vip
  wait_until "the API server serves its new certificate" \
    serves "$(apiserver_address)" "$(flag kube-apiserver tls-cert-file)"
  wait_for_control_plane
  rm -f "$not_restarted"
}

"step_$1" "${@:2}"
