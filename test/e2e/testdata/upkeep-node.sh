#!/bin/bash
# Plays a node's part in a step of certs.sh or etcd.sh, which only the lab runs. It takes HOST STEP ARGUMENT...
# and notes the first two in the file steps. It fails while a file fail-HOST-STEP exists.
cd "$HOME" || exit
host=$1 step=$2
shift 2
echo "$host:$step" >>steps
echo "$*" >"nodes/$host/$step.arguments"
if [[ -e fail-$host-$step ]]; then
  echo "the disk of $host is full" >&2
  exit 1
fi

transfer=nodes/$host/work/transfer
case $step in
list | survey) cat "nodes/$host/$step" ;;
request) echo "spraycan:request=kubelet:old+$host==:/var/lib/kubelet/a b.pem" ;;
sign) printf 'spraycan:signed=%s\n' "$@" | sed -E "s/old/new/; s|=kubernetes:[^:]*|=kubernetes:$(<signed)|" ;;
save) install -D -m 600 etcd.db "$transfer/snapshot.db" ;;
begin) mkdir -p "$transfer" ;;
stage) mv "$transfer/snapshot.db" "nodes/$host/staged.db" ;;
tidy) rm -rf "$transfer" ;;
esac
