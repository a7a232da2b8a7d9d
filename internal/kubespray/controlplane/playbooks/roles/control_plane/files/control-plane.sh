#!/bin/sh
# Looks at a control plane or etcd host, or does one step of taking lost members out of its cluster.
# It needs no Python, as a new machine has none. Each step can be repeated.
set -eu
umask 077
PATH=$BIN_DIR:$PATH:/usr/sbin:/sbin
api_manifest=$KUBE_DIR/manifests/kube-apiserver.yaml

fail() {
	echo "spraycan: $*" >&2
	exit 1
}

# say NAME VALUE gives spraycan a result, apart from whatever a login prints.
say() { printf 'spraycan:%s=%s\n' "$1" "$2"; }

# await SECONDS COMMAND... repeats a command until it succeeds.
await() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$deadline" ] || return 1
		sleep 2
	done
}

# each_store COMMAND runs a command for etcd, and for the etcd of events if there is one.
each_store() {
	unit=etcd port=2379 data=$ETCD_DATA
	"$1"
	[ -f /etc/etcd-events.env ] || return 0
	unit=etcd-events port=2383 data=$ETCD_EVENTS_DATA
	"$1"
}

# etcdctl asks this host's member.
etcdctl() {
	if [ -f "$KUBE_CERTS/etcd/server.crt" ]; then
		set -- --cacert="$KUBE_CERTS/etcd/ca.crt" --cert="$KUBE_CERTS/etcd/server.crt" \
			--key="$KUBE_CERTS/etcd/server.key" "$@"
	else
		set -- --cacert="$ETCD_CERTS/ca.pem" --cert="$ETCD_CERTS/admin-$HOST.pem" \
			--key="$ETCD_CERTS/admin-$HOST-key.pem" "$@"
	fi
	ETCDCTL_API=3 command etcdctl --endpoints="https://127.0.0.1:${port:-2379}" "$@"
}

# own_endpoint prints the address and port of this host's API server.
own_endpoint() { sed -n 's/.*advertise-address.endpoint: *//p' "$api_manifest" | tr -d "\"'"; }

# kubectl asks this host's API server, as admin.conf may name a lost one.
kubectl() {
	command kubectl --kubeconfig="$KUBE_DIR/admin.conf" --server="https://$(own_endpoint)" --request-timeout=20s "$@"
}

look() {
	say answers yes
	# By this file kubespray tells whether a host has joined.
	if [ -f /var/lib/kubelet/config.yaml ] && [ -f "$api_manifest" ]; then say endpoint "$(own_endpoint)"; fi
	if [ -f /var/lib/kubelet/config.yaml ] && [ ! -f "$api_manifest" ]; then say worker yes; fi
	# Without this key kubespray makes a new CA; ca.pem is on etcd's clients too. For kubeadm's etcd it makes none.
	if [ -f "$ETCD_CERTS/ca-key.pem" ] || [ -f "$KUBE_CERTS/etcd/ca.crt" ]; then say etcd_ca yes; fi
	[ -n "$(ls "$ETCD_DATA/member/wal" 2>/dev/null)" ] || return 0
	say etcd_data yes
	say etcd_peers "$(grep -s '^ETCD_INITIAL_CLUSTER=' /etc/etcd.env | tr , '\n' | grep -c ://)"
	status=$(etcdctl endpoint status -w json 2>/dev/null) || return 0
	say etcd_status "$status"
	etcdctl endpoint health >/dev/null 2>&1 || return 0
	say etcd_members "$(etcdctl member list -w json 2>/dev/null)"
	say etcd_health "$(etcdctl endpoint health --cluster -w json 2>/dev/null | head -n 1)"
}

new_backup() { mkdir -p /var/backups && mktemp -d "/var/backups/spraycan-$unit-$(date +%Y%m%dT%H%M%S)-XXXX"; }

# set_aside stops a member that is to join afresh, and keeps its data.
set_aside() {
	[ -d "$data/member" ] || return 0
	systemctl stop "$unit"
	backup=$(new_backup)
	mv "$data/member" "$backup"
	echo "note: the data of $unit is now in $backup"
}

# go_on_alone makes this member a cluster of its own, with the data that it has.
go_on_alone() {
	systemctl stop "$unit"
	backup=$(new_backup)
	cp -a "$data/member" "$backup" || fail "$unit is stopped and unchanged, as its data does not fit in $backup"
	echo "note: a copy of the data of $unit is in $backup"
	trap 'sed -i /^ETCD_FORCE_NEW_CLUSTER=/d "/etc/$unit.env"' EXIT
	printf '\n%s\n' ETCD_FORCE_NEW_CLUSTER=true >>"/etc/$unit.env"
	systemctl start "$unit"
	await 120 etcdctl endpoint health || fail "$unit does not start alone; see journalctl -u $unit"
	sed -i /^ETCD_FORCE_NEW_CLUSTER=/d "/etc/$unit.env"
}

# remove_members removes each member whose peer URL has one of the addresses in LOST_MEMBERS.
remove_members() {
	members=$(etcdctl member list)
	for address in $LOST_MEMBERS; do
		for id in $(echo "$members" | grep -F "://$address:" | cut -d , -f 1); do
			await 60 etcdctl member remove "$id" || fail "$unit does not let its member at $address go"
		done
	done
}

# forget_certificates has kubespray make new ones for NEW_HOSTS, which may have other addresses than before.
# Their node certificates stay, as every API server may be using the one of a host that was once first.
forget_certificates() {
	for name in $NEW_HOSTS; do
		for kind in admin member; do rm -f "$ETCD_CERTS/$kind-$name.pem" "$ETCD_CERTS/$kind-$name-key.pem"; done
	done
}

# runs_manifest holds once the API server has been restarted with the etcd members that its manifest names.
runs_manifest() {
	grep -qszxF -e "$(sed -n 's/^ *- \(--etcd-servers=.*\)/\1/p' "$api_manifest")" /proc/[0-9]*/cmdline
}

is_ready() { kubectl get --raw=/readyz >/dev/null 2>&1; }

await_api() {
	# Without etcd the API server has kept failing, and the kubelet waits minutes before each new try.
	await 20 is_ready || systemctl restart kubelet
	await 360 is_ready || fail "the API server of $HOST is not ready; see crictl ps -a"
}

# find_endpoint prints the API server that the cluster tells a joining host to use.
find_endpoint() {
	await_api
	config=$(kubectl --namespace=kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}')
	say endpoint "$(echo "$config" | sed -n 's/^controlPlaneEndpoint: *//p' | tr -d "\"'")"
}

# moving prints the sed script that puts NEW_ENDPOINT in the place of OLD_ENDPOINT.
moving() { printf '%s' "s|\([/ \"']\)$(printf '%s' "$OLD_ENDPOINT" | sed 's/[].[]/\\&/g')|\1$NEW_ENDPOINT|g"; }

move_kubeconfigs() {
	for file in "$KUBE_DIR"/*.conf "$KUBE_DIR"/*-kubeconfig.yaml /root/.kube/config; do
		grep -qsF "server: https://$OLD_ENDPOINT" "$file" || continue
		sed -i "$(moving)" "$file"
		if [ "${file##*/}" = kubelet.conf ]; then systemctl try-restart kubelet; fi
		echo "note: $file now names $NEW_ENDPOINT"
	done
}

# move_config_map NAMESPACE NAME sets moved if it has changed the ConfigMap.
move_config_map() {
	before=$(kubectl --namespace="$1" get configmap "$2" --ignore-not-found -o yaml)
	after=$(printf '%s\n' "$before" | sed "$(moving)")
	moved=
	[ "$before" != "$after" ] || return 0
	printf '%s\n' "$after" | kubectl replace -f -
	moved=yes
}

move_config_maps() {
	move_config_map kube-public cluster-info
	move_config_map kube-system kube-proxy
	if [ -n "$moved" ]; then kubectl --namespace=kube-system rollout restart daemonset/kube-proxy; fi
	# This one comes last, as it tells the next run that there is work left.
	move_config_map kube-system kubeadm-config
}

# delete_nodes deletes the Nodes of machines that have been replaced under their old names.
delete_nodes() {
	await_api
	for node in $NEW_NODES; do kubectl delete node "$node" --ignore-not-found; done
}

# delete_strangers deletes each control plane Node that the inventory lacks, and whose kubelet is silent.
delete_strangers() {
	nodes=$(kubectl get nodes --selector=node-role.kubernetes.io/control-plane --no-headers \
		-o 'custom-columns=:.metadata.name,:.status.conditions[?(@.type=="Ready")].status')
	echo "$nodes" | while read -r node ready; do
		case " $KNOWN_NODES " in *" $node "*) continue ;; esac
		if [ "$ready" = Unknown ]; then
			kubectl delete node "$node"
			echo "note: deleted the Node $node, which is silent and not in the inventory"
		elif [ -n "$node" ]; then
			echo "note: the Node $node is not in the inventory, and stays as its kubelet still reports"
		fi
	done
}

case $1 in
set_aside | go_on_alone | remove_members) each_store "$1" ;;
await_restart)
	await 300 runs_manifest || fail "the kubelet of $HOST does not restart its API server"
	await 360 is_ready || fail "the API server of $HOST is not ready; see crictl ps -a"
	;;
*) "$1" ;;
esac
