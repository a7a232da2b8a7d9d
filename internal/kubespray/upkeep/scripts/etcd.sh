#!/bin/bash
# Saves and restores etcd's data; it follows common.sh. It goes by the node's own files, and not by the inventory.
# What a restore stages and sets aside lies in the data directory: on the same disk, private, and gone after a reset.

# transfer is private to the user whom Ansible logs in as, who can then stream a file without root's rights.
transfer=$SPRAYCAN_WORK_DIR/transfer
snapshot=$transfer/snapshot.db
# marker holds the ID of the restore that may stop this host.
marker=$SPRAYCAN_WORK_DIR/restore

ctl() {
  local cert key
  if [[ $(etcd_kind) == pod ]]; then
    cert=$SPRAYCAN_CERT_DIR/etcd/healthcheck-client.crt key=$SPRAYCAN_CERT_DIR/etcd/healthcheck-client.key
  else
    cert=$(env_value ETCDCTL_CERT) key=$(env_value ETCDCTL_KEY)
  fi
  # etcdctl refuses a flag that one of its variables repeats.
  env -i PATH="$PATH" ETCDCTL_API=3 etcdctl --endpoints "$(etcd_url)" --cacert "$(etcd_setting trusted-ca-file)" \
    --cert "$cert" --key "$key" "$@"
}

data_dir() {
  local dir
  dir=$(etcd_setting data-dir)
  [[ $dir == /?* ]] || fail "etcd's settings name no data directory"
  echo "$dir"
}

step_survey() {
  local health
  if is_control_plane; then
    answer ca "$(base64 --wrap=0 "$SPRAYCAN_CERT_DIR/ca.crt")"
  fi
  [[ -n $(etcd_kind) ]] || return 0
  answer name "$(etcd_setting name)"
  answer peer-urls "$(etcd_setting initial-advertise-peer-urls)"
  answer data-dir "$(data_dir)"
  answer wal-dir "$(etcd_setting wal-dir)"
  # A read through the leader shows that this member is up to date. Unlike `endpoint health`, it passes an alarm.
  if health=$(ctl get health 2>&1); then
    answer healthy true
  else
    answer trouble "$(tail -n 1 <<<"$health")"
  fi
  # These need no quorum.
  answer status "$(ctl endpoint status --write-out json 2>/dev/null || true)"
  answer namespace "$(ctl get /registry/namespaces/kube-system --consistency s --print-value-only 2>/dev/null |
    base64 --wrap=0 || true)"
  answer members "$(ctl member list --write-out json 2>/dev/null || true)"
}

make_transfer() {
  rm -rf "$transfer"
  install -d -m 711 "$SPRAYCAN_WORK_DIR"
  mkdir "$transfer"
}

# step_save USER-ID
step_save() {
  make_transfer
  ctl snapshot save "$snapshot"
  chown "$1" "$snapshot" "$transfer"
}

step_tidy() {
  rm -rf "$transfer"
  rmdir "$SPRAYCAN_WORK_DIR" 2>/dev/null || true
}

# step_begin ID
step_begin() {
  make_transfer
  echo "$1" >"$marker"
  # Whatever a later step needs is tried now, while nothing is stopped.
  ! is_control_plane || pods_of kube-apiserver >/dev/null
}

check_marker() { [[ $(cat "$marker" 2>/dev/null) == "$1" ]] || fail "the restore $1 was given up"; }

# step_stage ID INITIAL-CLUSTER REVISIONS makes this member's new data beside its present data.
step_stage() {
  local data tool=etcdutl bump=()
  check_marker "$1"
  data=$(data_dir)
  # etcd 3.4 has no etcdutl, and the etcdctl of 3.6 cannot restore.
  command -v etcdutl >/dev/null || tool=etcdctl
  # Clients take a revision that goes back for no news, and would keep what they have cached.
  if [[ $(ETCDCTL_API=3 "$tool" snapshot restore --help) == *--bump-revision* ]]; then
    bump=(--bump-revision "$3" --mark-compacted)
  fi
  mkdir -p "$data"
  rm -rf "$data"/spraycan-staged-*
  # The token gives the cluster a new ID, so that no member with the old data can join it.
  ETCDCTL_API=3 "$tool" snapshot restore "$snapshot" --data-dir "$data/spraycan-staged-$1" "${bump[@]}" \
    --name "$(etcd_setting name)" --initial-advertise-peer-urls "$(etcd_setting initial-advertise-peer-urls)" \
    --initial-cluster "$2" --initial-cluster-token "spraycan-$1"
  touch "$data/spraycan-staged-$1/whole"
  chown -R --reference "$data" "$data/spraycan-staged-$1"
  rm -rf "$transfer"
}

has_static_pods() { is_control_plane || [[ $(etcd_kind) == pod ]]; }

# step_stop_control_plane ID leaves the manifests in place, so that a reboot brings the control plane back too.
step_stop_control_plane() {
  local pod
  check_marker "$1"
  has_static_pods || return 0
  systemctl stop kubelet
  for pod in kube-apiserver kube-controller-manager kube-scheduler; do
    wait_until "$pod is removed" remove_pod "$pod"
  done
}

stop_etcd() {
  if [[ $(etcd_kind) == pod ]]; then
    systemctl stop kubelet
    wait_until "etcd is removed" remove_pod etcd
  else
    systemctl stop etcd
  fi
}

# step_swap ID
step_swap() {
  local data
  check_marker "$1"
  data=$(data_dir)
  stop_etcd
  [[ ! -e $data/member ]] || mv -T "$data/member" "$data/spraycan-before-$1"
  mv -T "$data/spraycan-staged-$1/member" "$data/member"
  sync "$data"
}

# step_undo ID puts this member's data back, however far the restore has come. Only a swap takes the data out
# of a staged directory that is whole.
step_undo() {
  local data staged
  if [[ -n $(etcd_kind) ]]; then
    data=$(data_dir)
    staged=$data/spraycan-staged-$1
    if [[ -e $staged/whole && ! -e $staged/member && -e $data/member ]]; then
      stop_etcd
      mv -T "$data/member" "$staged/member"
    fi
    [[ ! -e $data/spraycan-before-$1 ]] || mv -T "$data/spraycan-before-$1" "$data/member"
  fi
  step_start "$1"
}

# step_start ID waits for nothing, as etcd is ready only with the other members.
step_start() {
  local status=0
  rm -f "$marker"
  [[ $(etcd_kind) != service ]] || systemctl start --no-block etcd || status=$?
  ! has_static_pods || systemctl start kubelet || status=$?
  [[ -z $(etcd_kind) ]] || rm -rf "$(data_dir)/spraycan-staged-$1"{/whole,}
  step_tidy
  return "$status"
}

step_wait() {
  [[ -z $(etcd_kind) ]] || wait_until "etcd answers" ctl get health
  ! is_control_plane || wait_for_control_plane
}

# step_forget ID deletes the data from before the restore.
step_forget() { rm -rf "$(data_dir)/spraycan-before-$1"; }

step_restart_kubelet() { ! has_kubelet || is_control_plane || restart_kubelet; }

"step_$1" "${@:2}"
