#!/bin/sh
# Prints facts about this node as lines "spraycan:NAME=VALUE", and leaves nothing behind.
# Arguments: the time at the site, the node role's lines of endpoints, the download directory, kernel modules,
# addresses that need a route, and proxies.
sent=$1 endpoints=$2 downloads=$3 modules=$4 destinations=$5
shift 5
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY all_proxy ALL_PROXY

say() { printf '\nspraycan:%s=%s\n' "$1" "$(printf '%s' "$2" | tr '\n' ' ')"; }
have() { command -v "$1" >/dev/null 2>&1; }

# free_space prints the KiB left for a directory that need not exist yet.
free_space() {
	dir=$1
	while [ ! -d "$dir" ]; do dir=$(dirname "$dir"); done
	df -Pk "$dir" | { read -r _ && read -r _ _ _ free _ && echo "$free"; }
}

# connect opens a TCP connection to HOST:PORT.
connect() {
	host=${1%:*}
	host=${host#\[}
	# shellcheck disable=SC2016 # bash expands them
	timeout 10 bash -c ': <"/dev/tcp/$0/$1"' "${host%\]}" "${1##*:}"
}

# fetch asks for a URL with the first client that the node has.
fetch() {
	if have curl; then
		curl -qgsSf --max-time 20 ${ca:+--cacert "$scratch/ca.crt"} -o /dev/null "$1"
	elif [ -x /usr/lib/apt/apt-helper ]; then
		/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=0 -o Acquire::"$scheme"::Timeout=20 \
			-o Acquire::"$scheme"::Proxy=DIRECT ${ca:+-o Acquire::https::CaInfo="$scratch/ca.crt"} download-file "$1" "$scratch/answer"
	elif have wget; then
		wget -nv -t 1 -T 20 ${ca:+--ca-certificate="$scratch/ca.crt"} -O /dev/null "$1"
	else
		say unverified yes >&3
		connect "$address"
	fi
}

# has_route asks the kernel for a route to an address. Opening a UDP socket sends nothing.
has_route() {
	if have ip; then
		ip route get "$1"
	elif have bash; then
		# shellcheck disable=SC2016 # bash expands it
		bash -c ': <"/dev/udp/$0/9"' "$1"
	fi >/dev/null 2>&1
}

# absent_modules prints those that are not loaded, built in or loadable. A container, or a kernel with
# everything built in, has no index of modules, and so cannot tell.
absent_modules() {
	set -- /lib/modules/*/modules.dep
	if [ ! -e "$1" ] || ! have modprobe; then return; fi
	for module in $modules; do
		[ -d "/sys/module/$module" ] || modprobe -nq -- "$module" >/dev/null 2>&1 || echo "$module"
	done
}

say sent "$sent"
say time "$(date +%s)"
say uid "$(id -u)"
say machine "$(uname -m)"
say network "$(cat /proc/sys/kernel/random/boot_id)$(readlink /proc/self/ns/net)"
say kernel "$(uname -r)"
say nomodules "$(absent_modules)"
if [ ! -e "/lib/modules/$(uname -r)/modules.dep" ]; then say kernelgone yes; fi
say noroute "$(for destination in $destinations; do has_route "$destination" || echo "$destination"; done)"
say subscriptions "$(sed -n 's/^hostname *[=:] *//p' /etc/rhsm/rhsm.conf 2>/dev/null)"
if [ $# -gt 0 ] || grep -qsE '^proxy_hostname *[=:] *[^[:space:]]' /etc/rhsm/rhsm.conf; then say proxied yes; fi
# shellcheck source=/dev/null
say os "$(. /etc/os-release && echo "$ID-${VERSION_ID:-}")"
if [ -e /etc/kubernetes/kubelet.conf ] && [ ! -e /var/lib/spraycan-node ]; then say foreign yes; fi
say free "$(free_space /var/lib/containerd)"
say downloads "$(free_space "$downloads")"
say route4 "$(grep -cE '^[^[:space:]]+[[:space:]]+00000000[[:space:]]' /proc/net/route)"
say route6 "$(grep -sE '^0{32} 00 ' /proc/net/ipv6_route | grep -cv ' lo$')"
say addresses "$(grep -B1 '/32 host LOCAL' /proc/net/fib_trie | grep -oE '([0-9]+\.){3}[0-9]+' | sort -u)"
# A node with a local connection has the bundle's Python on its PATH.
if [ -x /usr/bin/python3 ] || [ -x /usr/libexec/platform-python ]; then say python yes; fi

if scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d); then
	trap 'rm -r "$scratch"' EXIT
	printf '%s\n' "$endpoints" | while read -r number url _ ca; do
		[ -n "$url" ] || continue
		scheme=${url%%:*} address=${url#*://}
		address=${address%%/*}
		if [ "$number" = 1 ]; then say hosts "$(sed 's/#.*//' /etc/hosts | grep -cwF -- "${address%:*}")"; fi
		case ${address##*\]}$scheme in *:*) ;; *https) address=$address:443 ;; *) address=$address:80 ;; esac
		{ printf '%s' "$ca" | base64 -d && echo; } >"$scratch/ca.crt"
		rm -f "$scratch/answer"
		{ complaint=$(fetch "$url/healthz" 2>&1 </dev/null) || say "endpoint$number" "${complaint:-no answer}"; } 3>&1
	done
fi

for proxy; do
	target=${proxy#*://}
	target=${target%%/*}
	case ${target##*\]} in *:*) ;; *) case $proxy in https:*) target=$target:443 ;; *) target=$target:80 ;; esac ;; esac
	if have bash && ! connect "$target" 2>/dev/null; then dead="${dead:-} $target"; fi
done
say proxies "${dead:-}"
say finished yes
