#!/bin/sh
# Replaces those of CRI-O's files that kubespray has written. Each line of input has a path below
# SPRAYCAN_ETC, and the file in base64. It prints the files that have changed.
set -eu

changed=
while read -r name content; do
	file=$SPRAYCAN_ETC/$name
	if [ ! -f "$file" ] || [ "$(base64 -w 0 "$file")" = "$content" ]; then continue; fi
	case $name in *.json) mode=600 ;; *) mode=644 ;; esac
	install -m $mode /dev/null "$file.new"
	printf '%s' "$content" | base64 -d >"$file.new"
	mv "$file.new" "$file"
	echo "changed: $file"
	changed=yes
done
# A reload has it read the registries again, and stops no container.
if [ -n "$changed" ] && systemctl is-active --quiet crio; then systemctl reload crio; fi
