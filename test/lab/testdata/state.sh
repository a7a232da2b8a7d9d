#!/bin/bash
# Describes a node: its files, images, units and packages, one a line.
set -o pipefail

# Each deployment makes its own keys, certificates, tokens and time stamps, so these files have no digest.
random='^/etc/(ssl/etcd/|kubernetes/(ssl/|[a-z-]+\.conf|kubeadm-(config|client|cluster-discovery-kubeconfig)\.)'
random+='|ssh/ssh_host_|machine-id$|\.updated$|shadow-?$|ssl/certs/ca-certificates\.crt$)'
random+='|^/root/\.kube/config$|(etcd|kube)-ca\.crt$'

find /etc /opt /root/.kube/config /tmp/releases /usr/local /usr/libexec -xdev -printf '%p %y %m %u:%g %l\n' 2>/dev/null |
	while read -r path type rest; do
		digest=-
		if [[ $type == f && ! $path =~ $random ]]; then
			read -r digest _ < <(sha256sum <"$path")
		fi
		echo "file $path $type $rest $digest"
	done | sed -E 's/\.[0-9]+\.[0-9-]+@[0-9:]+~/.BACKUP/' | sort || true
ctr --namespace k8s.io images list | awk 'NR > 1 { print "image", $1, $3 }' | sort
systemctl list-unit-files --type=service,timer --no-legend | awk '{ print "unit", $1, $2 }'
systemctl list-units --type=service --state=running --plain --no-legend | awk '!/user@/ { print "running", $1 }'
dpkg-query --show --showformat='package ${Package} ${Version}\n'
