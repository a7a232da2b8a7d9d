#!/bin/sh
# Stands in for the nerdctl commands that kubespray runs, with containerd's own client.
set -eu
ctr="$(dirname "$0")/ctr"
case "$*" in
"completion bash") echo "# no completion" ;;
"-n k8s.io images "*) "$ctr" -n k8s.io images ls -q | sed -e 's,^docker.io/library/,,' -e 's,^docker.io/,,' ;;
"-n k8s.io pull --quiet "*) "$ctr" -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$5" >/dev/null ;;
*)
	echo "the stand-in for nerdctl does not know: $*" >&2
	exit 2
	;;
esac
