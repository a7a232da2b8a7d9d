#!/bin/bash
# What the other scripts share. A node gets this file with one of them appended, and runs one step of it.
set -euo pipefail
shopt -s nullglob
umask 077
export LC_ALL=C PATH=$SPRAYCAN_BIN_DIR:$PATH
unset KUBECONFIG {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

# A step runs to its end after Ctrl-C or a lost connection, and the next one waits for it.
trap '' HUP INT PIPE
exec 9>/run/spraycan-upkeep.lock
flock 9

say() { echo "$*" || true; }

fail() {
  say "$*" >&2
  exit 1
}

# answer NAME VALUE tells spraycan something.
answer() { say "spraycan:$1=$2"; }

manifest() { echo "$SPRAYCAN_MANIFEST_DIR/$1.yaml"; }

is_control_plane() { [[ -f $(manifest kube-apiserver) ]]; }

# flag POD NAME prints the value of a static pod's flag. Of two, the last counts.
flag() { sed -nE "s/^ *- [\"']?--$2=([^\"']*)[\"']?\$/\\1/p" "$(manifest "$1")" | tail -n 1; }

# setting FILE KEY prints the value of a key in a YAML file that has it once.
setting() { sed -nE "s/^ *$2: *[\"']?([^\"']*)[\"']?\$/\\1/p" "$1" | tail -n 1; }

# address HOST PORT prints where a server that listens there is reached.
address() {
  case $1 in
  '' | 0.0.0.0 | ::) echo "localhost:$2" ;;
  *:*) echo "[$1]:$2" ;;
  *) echo "$1:$2" ;;
  esac
}

apiserver_address() { address "$(flag kube-apiserver advertise-address)" "$(flag kube-apiserver secure-port)"; }

# etcd_kind prints how this host runs etcd, or nothing.
etcd_kind() {
  if [[ -f $(manifest etcd) ]]; then
    echo pod
  elif [[ -f /etc/etcd.env ]]; then
    echo service
  fi
}

env_value() { sed -n "s/^$1=//p" /etc/etcd.env | tail -n 1; }

# etcd_setting FLAG prints one of etcd's settings, such as data-dir.
etcd_setting() {
  local variable=ETCD_${1//-/_}
  if [[ $(etcd_kind) == pod ]]; then
    flag etcd "$1"
  else
    env_value "${variable^^}"
  fi
}

etcd_url() { etcd_setting advertise-client-urls | cut -d, -f1; }

# wait_until WHAT COMMAND... repeats a command until it succeeds, and fails with its last output.
wait_until() {
  local what=$1 deadline=$((SECONDS + SPRAYCAN_WAIT_SECONDS)) output
  shift
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "waited $SPRAYCAN_WAIT_SECONDS s in vain until $what: $output"
    sleep 1
  done
}

# The label keeps out another pod whose name begins the same.
pods_of() {
  case $1 in
  kube-vip) crictl pods --quiet --namespace '^kube-system$' --name '^kube-vip-' ;;
  *) crictl pods --quiet --namespace '^kube-system$' --label "component=$1" --label tier=control-plane ;;
  esac
}

# remove_pod NAME ends a static pod. A kubelet that runs makes it again, without a crash loop's delay.
remove_pod() {
  local pods
  pods=$(pods_of "$1") || return
  xargs --no-run-if-empty crictl --timeout 1m rmp --force <<<"$pods"
}

apiserver_is_ready() {
  kubectl --kubeconfig "$SPRAYCAN_CONFIG_DIR/admin.conf" --server "https://$(apiserver_address)" \
    --request-timeout 10s get --raw /readyz
}

# is_healthy POD DEFAULT-PORT asks the controller manager or the scheduler, which sign their own certificates.
is_healthy() {
  local port
  port=$(flag "$1" secure-port)
  curl --silent --show-error --fail --max-time 10 --insecure --globoff \
    "https://$(address "$(flag "$1" bind-address)" "${port:-$2}")/healthz"
}

wait_for_control_plane() {
  wait_until "the API server is ready" apiserver_is_ready
  wait_until "the controller manager is healthy" is_healthy kube-controller-manager 10257
  wait_until "the scheduler is healthy" is_healthy kube-scheduler 10259
}

has_kubelet() { [[ -f $SPRAYCAN_CONFIG_DIR/kubelet.conf ]]; }

restart_kubelet() {
  local config=$SPRAYCAN_CONFIG_DIR/kubelet-config.yaml port
  port=$(setting "$config" healthzPort)
  systemctl restart kubelet
  [[ $port != 0 ]] || return 0
  wait_until "the kubelet is healthy" curl --silent --show-error --fail --max-time 10 --globoff \
    "http://$(address "$(setting "$config" healthzBindAddress)" "${port:-10248}")/healthz"
}
