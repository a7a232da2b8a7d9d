#!/bin/sh
# Writes a hosts.toml below SPRAYCAN_HOSTS_DIR for each line of input, which has a registry and the file in base64.
# In a preview it writes nothing, and prints "lose: REGISTRY WHAT" for each setting that would go.
set -eu
umask 022

# settings prints the servers of a hosts.toml, and each line that says how to trust them or to log in.
settings() {
	tr -d ' \t\r' | tr "'" '"' | sed -nE '
		s,^(server=|\[host[.])"(https?://)?([^"/]*@)?([^"]*[^"/])/?".*,\2\4,p
		t
		/^(#|capabilities=|dial_timeout=|.*=false$)/d
		s/=\[(.*)\]$/=\1/
		/^[A-Za-z_-]+=/p'
}

# preview_losses DIRECTORY NEW prints only the name of a setting, whose value may be a login.
preview_losses() {
	if [ -f "$1/hosts.toml" ]; then
		settings <"$1/hosts.toml" | while IFS= read -r setting; do
			case "$newline$2$newline" in *"$newline$setting$newline"*) ;; *) echo "${setting%%=*}" ;; esac
		done
		return
	fi
	# containerd reads these only where there is no hosts.toml.
	for certificate in "$1"/*.crt "$1"/*.cert; do
		if [ -f "$certificate" ]; then echo "${certificate##*/}"; fi
	done
}

newline='
'
while read -r registry content; do
	file=$SPRAYCAN_HOSTS_DIR/$registry/hosts.toml
	if [ -z "$registry" ] || [ "$(base64 -w 0 "$file" 2>/dev/null)" = "$content" ]; then continue; fi
	if [ "$SPRAYCAN_STATE" = preview ]; then
		if [ -e "$file" ]; then echo "would: replace $file"; else echo "would: write $file"; fi
		preview_losses "${file%/*}" "$(printf '%s' "$content" | base64 -d | settings)" | sort -u |
			while IFS= read -r lost; do echo "lose: $registry $lost"; done
		continue
	fi
	mkdir -p "${file%/*}"
	install -m 640 /dev/null "$file.new"
	printf '%s' "$content" | base64 -d >"$file.new"
	mv "$file.new" "$file"
	echo "changed: $file"
done
