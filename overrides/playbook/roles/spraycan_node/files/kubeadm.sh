#!/bin/sh
# `kubeadm upgrade` pulls the new control plane from the repository that the cluster has stored, and
# kubespray stores its own only afterwards. If the stored one is on a mirror of SPRAYCAN_REPLACES,
# this puts SPRAYCAN_REPOSITORY in its place. No pod changes.
set -eu
kubeconfig=${SPRAYCAN_KUBECONFIG:?}
[ -f "$kubeconfig" ] || exit 0
PATH=$SPRAYCAN_BIN_DIR:$PATH

ask() { kubectl --kubeconfig="$kubeconfig" --namespace=kube-system --request-timeout=20s "$@"; }

# A cluster that is down must stay open to repair. kubeadm cannot upgrade it either.
if ! config=$(ask get configmap kubeadm-config --output='jsonpath={.data.ClusterConfiguration}'); then
	echo "note: the cluster does not answer, so kubeadm may still pull from the old mirror"
	exit 0
fi
stored=$(printf '%s\n' "$config" | sed -n 's/^imageRepository: *//p' | tr -d "\"'")
[ "$stored" != "$SPRAYCAN_REPOSITORY" ] || exit 0
for mirror in $SPRAYCAN_REPLACES; do
	case $stored/ in "$mirror"/*) ;; *) continue ;; esac
	if [ "$SPRAYCAN_STATE" = preview ]; then
		echo "would: have kubeadm pull from $SPRAYCAN_REPOSITORY, in place of $stored"
		break
	fi
	config=$(printf '%s\n' "$config" | sed "s|^imageRepository:.*|imageRepository: $SPRAYCAN_REPOSITORY|")
	patch=$(ask create configmap kubeadm-config --from-literal="ClusterConfiguration=$config" --dry-run=client \
		--output='jsonpath={.data}')
	ask patch configmap kubeadm-config --type=merge --patch="{\"data\": $patch}"
	echo "changed: kubeadm pulls from $SPRAYCAN_REPOSITORY, in place of $stored"
	break
done
