#!/bin/sh
# Writes a hosts.toml below SPRAYCAN_HOSTS_DIR for each line of input, which has a registry and the file in base64.
# It prints the registries whose files have changed.
set -eu
umask 022

while read -r registry content; do
	file=$SPRAYCAN_HOSTS_DIR/$registry/hosts.toml
	if [ -z "$registry" ] || [ "$(base64 -w 0 "$file" 2>/dev/null)" = "$content" ]; then continue; fi
	mkdir -p "${file%/*}"
	install -m 640 /dev/null "$file.new"
	printf '%s' "$content" | base64 -d >"$file.new"
	mv "$file.new" "$file"
	echo "$registry"
done
