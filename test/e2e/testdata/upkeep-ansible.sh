#!/bin/bash
# Stands in for ansible-playbook, which takes seconds to start. The playbooks named in the file real go to $REAL.
# One waits for Ctrl-C while a file hang-PLAYBOOK exists.
cd "$HOME" || exit
hosts=$(ls nodes)
for word; do
  case $word in
  --limit=*) hosts=${word#*=} ;;
  @*/spraycan-vars.yml) vars=${word#@} ;;
  /*.yml) playbook=${word##*/} ;;
  esac
done
if grep -qw "$playbook" real; then
  exec "$REAL" "$@"
elif [[ -e hang-$playbook ]]; then
  trap 'exit 99' INT
  touch hanging
  while :; do sleep 1; done
fi

case $playbook in
step.yml)
  read -ra words <<<"$(sed -n 's/^ *- "\(.*\)"$/\1/p' "$vars" | xargs)"
  for host in ${hosts//,/ }; do
    output=$(./node "$host" "${words[@]:1}" 2>&1) && done=true || done=false
    output=${output//\"/\\\"}
    output=${output//$'\r'/\\r}
    echo "{\"host\": \"$host\", \"answer\": {\"done\": $done, \"output\": \"${output//$'\n'/\\n}\"}}" \
      >"$SPRAYCAN_ANSWERS/$host"
  done
  ;;
save.yml) echo "$hosts:save" >>steps && cp etcd.db "$(sed 's/.*: "\(.*\)"/\1/' "$vars")" ;;
renew.yml) echo "$playbook" >>steps && tee nodes/*/list <renewed ;;
*) echo "$playbook" >>steps ;;
esac
