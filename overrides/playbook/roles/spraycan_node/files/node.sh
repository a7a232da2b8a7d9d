#!/bin/sh
# Makes this node trust a spraycan site and take its packages from there, or undoes that.
# The role's defaults describe the SPRAYCAN_ variables. Each change prints a line "changed: ...",
# and a preview prints "would: ..." instead.
set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin

# Below the state directory, "written" lists the files that this script owns and "aside" has what
# they replaced. A "stale-" file is work left to do, so that a run that is cut short is finished later.
state=/var/lib/spraycan-node
written=$state/written
logins=$state/logins
apt_key=/etc/apt/keyrings/spraycan.asc
facts=/etc/ansible/facts.d/spraycan.fact
compiled_modules=/run/spraycan-modules
hosts_dir=${SPRAYCAN_HOSTS_DIR:-/etc/containerd/certs.d}
wanted=

fail() {
	echo "spraycan: $*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

# mark_stale notes what has to take in a change to a file.
mark_stale() {
	case $1 in
	*/spraycan-site*.crt) touch "$state/stale-trust" ;;
	/etc/apt/* | /etc/yum.repos.d/* | */vars/spraycan_*) touch "$state/stale-index" ;;
	esac
}

has_content() { [ -f "$1" ] && [ "$(cat "$1")" = "$(printf '%s' "$2")" ]; }

is_preview() { [ "$SPRAYCAN_STATE" = preview ]; }

# preview_file FILE TEXT says what own would do.
preview_file() {
	if has_content "$1" "$2"; then return; fi
	if is_foreign_source "$1"; then
		echo "would: set aside $1"
	elif [ -e "$1" ]; then
		echo "would: replace $1"
	else
		echo "would: write $1"
	fi
}

# own FILE TEXT [MODE] gives a file its content, and sets aside what another put there.
own() {
	wanted="$wanted$1
"
	if is_preview; then preview_file "$1" "$2" && return; fi
	if has_content "$1" "$2"; then
		if [ -n "${3:-}" ] && [ "$(stat -c %a "$1")" != "$3" ]; then chmod "$3" "$1" && echo "changed: the mode of $1"; fi
		return
	fi
	mark_stale "$1"
	mkdir -p "${1%/*}" "$state/aside${1%/*}"
	if ! grep -qxF "$1" "$written"; then
		if [ -e "$1" ]; then cp -a "$1" "$state/aside$1"; fi
		echo "$1" >>"$written"
	elif [ -e "$state/aside$1" ] && [ -e "$1" ]; then
		keep_edit "$1"
	fi
	# apt ignores a name that ends in a tilde.
	if [ -n "${3:-}" ]; then install -m "$3" /dev/null "$1~spraycan~"; fi
	printf '%s\n' "$2" >"$1~spraycan~"
	mv "$1~spraycan~" "$1"
	echo "changed: $1"
}

# keep_edit saves what someone wrote over a file that is set aside.
keep_edit() {
	# subscription-manager writes this one, at any time.
	if [ "${1##*/}" = redhat.repo ]; then return; fi
	cp -a --backup=numbered "$1" "$1.spraycan.bak"
	echo "note: $1 was changed while set aside; that version is in $1.spraycan.bak"
}

# disown_file forgets that this script wrote a file.
disown_file() {
	# The list goes first: a listed file with no copy aside counts as this script's own.
	grep -vxF "$1" "$written" >"$written.rest" || true
	mv "$written.rest" "$written"
	rm -f "$state/aside$1"
}

# has_other_logins holds for a registry client's file to which someone has added a login.
has_other_logins() {
	case $1 in */config.json) [ "$(grep -so '"auth"' "$1" | wc -l)" -gt 1 ] ;; *) false ;; esac
}

# release_others gives back each file that this run did not ask for.
release_others() {
	cp "$written" "$state/before"
	while IFS= read -r file; do
		if printf '%s' "$wanted" | grep -qxF "$file"; then continue; fi
		if has_other_logins "$file"; then
			disown_file "$file"
			echo "note: $file has logins of your own, so it stays, with the site's"
			continue
		fi
		mark_stale "$file"
		if [ -e "$state/aside$file" ]; then
			if is_foreign_source "$file"; then keep_edit "$file"; fi
			mkdir -p "${file%/*}"
			cp -a --remove-destination "$state/aside$file" "$file"
		else
			rm -f "$file"
			case $file in */certs.d/* | "$facts") rmdir -p "${file%/*}" 2>/dev/null || true ;; esac
		fi
		disown_file "$file"
		echo "changed: $file is as it was"
	done <"$state/before"
	rm "$state/before"
}

# is_foreign_source holds for a file of package sources with more than comments, unless it names the site.
is_foreign_source() {
	case $1 in *.list | *.sources | *.repo) ;; *) return 1 ;; esac
	grep -qsE '^[[:space:]]*[^#[:space:]]' "$1" && ! grep -qF "://${place%/bundles/*}/bundles/" "$1"
}

is_kept() (
	set -f
	IFS=/
	for pattern in $SPRAYCAN_KEEP_SOURCES; do
		# shellcheck disable=SC2254 # it is a pattern
		case ${1##*/} in $pattern) exit 0 ;; esac
	done
	exit 1
)

# set_aside leaves a comment in each file's place, as an upgrade would bring back a missing file.
set_aside() {
	for source in "$@"; do
		if [ "${source##*/}" = spraycan.list ] || [ "${source##*/}" = spraycan.repo ] || is_kept "$source"; then continue; fi
		if is_foreign_source "$source" || [ -e "$state/aside$source" ]; then
			own "$source" "# spraycan has set this file aside, in $state/aside."
		fi
	done
}

# bundled_system prints the bundle's name for this node's OS, if it has packages for the node.
bundled_system() (
	# shellcheck source=/dev/null
	. /etc/os-release
	case $ID in almalinux) ID=alma ;; ol) ID=oracle ;; amzn) ID=amazon ;; openEuler) ID=openeuler ;; esac
	arch=$(uname -m)
	case $arch in x86_64) arch=amd64 ;; aarch64) arch=arm64 ;; esac
	version=${VERSION_ID:-}
	for name in "$ID-$version" "$ID-${version%%.*}"; do
		case " $SPRAYCAN_PLATFORMS " in *" $name/$arch "*) echo "$name" && exit ;; esac
	done
	echo "note: the bundle has no packages for $ID-$version/$arch, so this node keeps its own sources" >&3
)

# each_endpoint USE COMMAND runs a command for each endpoint with that use, or for all if it is empty.
# The login is USER:PASSWORD, and goes only to the shell's own commands, which are in no list of processes.
each_endpoint() {
	while read -r number url uses encoded_ca <&4; do
		case $uses in *,$1,*) ;; *) if [ -n "$1" ] || [ -z "$number" ]; then continue; fi ;; esac
		case $url in *://*) ;; *) continue ;; esac
		address=${url#*://}
		address=${address%%/*}
		pem=$(printf '%s' "$encoded_ca" | base64 -d)
		login=
		if [ -f "$logins/$number" ]; then login=$(cat "$logins/$number"); fi
		"$2"
	done 4<<-END
		$SPRAYCAN_ENDPOINTS
	END
}

# ca_file prints where an endpoint's CA is in the system's store.
ca_file() {
	name=spraycan-site-$number.crt
	if [ "$number" = 1 ]; then name=spraycan-site.crt; fi
	if [ -d /etc/pki/ca-trust/source ]; then
		echo "/etc/pki/ca-trust/source/anchors/$name"
	elif [ -d /etc/pki/trust ]; then
		echo "/etc/pki/trust/anchors/$name"
	else
		echo "/usr/local/share/ca-certificates/$name"
	fi
}

own_ca() {
	[ -n "$pem" ] || return 0
	has_ca=yes
	# Only a CA that is new concerns a running containerd. One that goes is forgotten at its next start.
	if ! has_content "$(ca_file)" "$pem"; then
		if is_preview; then has_new_ca=yes; else : >"$state/stale-runtime"; fi
	fi
	own "$(ca_file)" "$pem"
	# Docker and CRI-O read their own directories at each pull. Endpoints may share an address.
	for target in "/etc/docker/certs.d/$address/spraycan.crt" "/etc/containers/certs.d/$address/spraycan.crt"; do
		if ! printf '%s' "$wanted" | grep -qxF "$target"; then own "$target" "$pem"; fi
	done
}

# own_registry_login FILE leaves a file of other logins alone, as they would be lost.
own_registry_login() {
	if has_other_logins "$1"; then disown_file "$1"; fi
	if [ -s "$1" ] && ! grep -qxF "$1" "$written"; then
		grep -qF "\"$address\"" "$1" || fail "$1 has logins of its own; add that of $address to it, or move it away"
		echo "note: $1 is yours, so keep its login for $address up to date"
	else
		own "$1" "{\"auths\": {\"$address\": {\"auth\": \"$(printf '%s' "$login" | base64 | tr -d '\n')\"}}}" 600
	fi
}

own_docker() {
	own_registry_login /root/.docker/config.json
	own_registry_login /var/lib/kubelet/config.json
}

own_helm() { own_registry_login /root/.config/helm/registry/config.json; }

collect_apt() {
	# apt cannot name an IPv6 address in an option, so there the options hold for all hosts.
	case $address in \[*) host= ;; *) host=::${address%:*} ;; esac
	count=$((count + 1))
	ca=${pem:+$(ca_file)}
	# Only a site is sure to drop a "./" from a path. A bucket does not.
	if [ "$number" = 1 ]; then suite=./; fi
	repositories="$repositories$url$bundle/apt/$system/	priority:$count
"
	cas="$cas${pem:+$pem
}"
	options="${options}Acquire::http::Proxy$host \"DIRECT\";
Acquire::https::Proxy$host \"DIRECT\";
${ca:+Acquire::https$host::CaInfo \"$ca\";
}"
	if [ -n "$login" ]; then
		# This file has no quoting. A site takes %20 for a space, and apt logs in without TLS only where told to.
		machines="${machines}machine ${url#https://}/ login ${login%%:*} password $(printf '%s' "${login#*:}" | sed 's/ /%20/g')
"
	fi
}

own_apt() {
	[ -n "$SPRAYCAN_APT_KEY" ] || fail "spraycan_apt_key is empty; set it to the text of $SPRAYCAN_BUNDLE_URL/apt/key.asc"
	count=0 repositories='' cas='' options='' machines='' suite=/ from=$SPRAYCAN_BUNDLE_URL/apt/$system/
	each_endpoint apt collect_apt
	if [ $count -gt 1 ]; then
		from=mirror+file:/etc/apt/spraycan.mirrors
		own "${from#*:}" "${repositories%?}"
		# An option is for a host, which endpoints may share.
		if [ -n "$cas" ]; then own /etc/apt/spraycan-ca.crt "${cas%?}"; fi
		options=$(printf '%s' "$options" | sed 's|CaInfo ".*"|CaInfo "/etc/apt/spraycan-ca.crt"|')
		# apt would spend seven seconds on each file before it tried the next site.
		options="$options
Acquire::Retries \"0\";"
	fi
	if [ -n "$machines" ]; then own /etc/apt/auth.conf.d/spraycan.conf "${machines%?}" 600; fi
	own "$apt_key" "$SPRAYCAN_APT_KEY"
	own /etc/apt/apt.conf.d/99spraycan "$(printf '%s' "$options")"
	own /etc/apt/sources.list.d/spraycan.list "deb [signed-by=$apt_key] $from $suite"
	set_aside /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources
}

collect_dnf() {
	count=$((count + 1))
	ca=${pem:+$(ca_file)}
	repositories="$repositories $url$bundle/rpm/$system/"
	unsigned="$unsigned $url$bundle/rpm/$system/unsigned/"
}

# dnf_section NAME URLS GPGCHECK prints one repository.
dnf_section() {
	printf '%s\n' "[$1]" "name=$1" "baseurl=${2# }" enabled=1 "gpgcheck=$3" repo_gpgcheck=1 "gpgkey=$keys" \
		skip_if_unavailable=0 proxy=_none_ "$options"
}

own_dnf() {
	count=0 repositories='' unsigned='' ca='' keys="$SPRAYCAN_BUNDLE_URL/rpm/key.asc $SPRAYCAN_BUNDLE_URL/rpm/$system/keys.asc"
	each_endpoint dnf collect_dnf
	options=${ca:+sslcacert=$ca}
	if [ $count -gt 1 ]; then
		# dnf fails if any key's URL does, and takes one file of CAs, which the system's store then has to be.
		keys=file:///etc/pki/rpm-gpg/spraycan.asc options=
		for entry in $SPRAYCAN_RPM_KEYS; do
			if [ "${entry%%:*}" = "$system" ]; then own "${keys#file://}" "$(printf '%s' "${entry#*:}" | base64 -d)"; fi
		done
		refresh_trust
	fi
	# All of dnf's endpoints have one login. As variables it stays out of the files that everyone reads.
	if [ -n "$login" ]; then
		own "/etc/$manager/vars/spraycan_user" "${login%%:*}" 600
		own "/etc/$manager/vars/spraycan_password" "${login#*:}" 600
		options="username=\$spraycan_user
password=\$spraycan_password
$options"
	fi
	sections=$(dnf_section spraycan "$repositories" 1)
	# The user's own unsigned files are apart. The signed index has their checksums.
	case " ${SPRAYCAN_UNSIGNED_RPMS:-} " in *" $system "*)
		sections="$sections

$(dnf_section spraycan-unsigned "$unsigned" 0)"
		;;
	esac
	own /etc/yum.repos.d/spraycan.repo "$sections"
	set_aside /etc/yum.repos.d/*.repo
	# This plugin would write redhat.repo again.
	plugin=/etc/dnf/plugins/subscription-manager.conf
	if [ -f $plugin ] && ! is_kept redhat.repo; then own $plugin "[main]
enabled=0"; fi
}

# packages ARGUMENT... runs the package manager, and again for as long as another program holds one of its locks.
# By itself apt does not wait for its lists, and dnf would wait for ever.
packages() {
	limit=${SPRAYCAN_LOCK_TIMEOUT:-600}
	deadline=$(($(date +%s) + limit))
	lock=
	case $manager in apt) set -- apt-get -qy "$@" ;; *) set -- "$manager" -y --setopt=exit_on_lock=True "$@" ;; esac
	until output=$(LC_ALL=C "$@" 2>&1 </dev/null); do
		if ! lock=$(printf '%s\n' "$output" | grep -m 1 -E 'Could not get lock|already locked|Existing lock'); then
			printf '%s\n' "$output" >&2
			return 1
		fi
		[ "$(date +%s)" -lt "$deadline" ] || fail "$manager is still locked after $limit s ($lock);" \
			"end that program or raise spraycan_lock_timeout, and try again"
		sleep 2
	done
	if [ -n "$lock" ]; then echo "note: waited for another program to finish with $manager ($lock)"; fi
	printf '%s\n' "$output"
}

refresh_index() {
	[ -e "$state/stale-index" ] || return 0
	case $manager in
	apt) packages -o APT::Update::Error-Mode=any update ;;
	*) packages clean expire-cache && packages makecache ;;
	esac || fail "$manager cannot read $SPRAYCAN_BUNDLE_URL; check that the site is up and that this node reaches it"
	rm "$state/stale-index"
}

install_basics() {
	set --
	# Debian's python3-minimal alone lacks most of the library that Ansible's modules import.
	# Over a local connection, the python3 on PATH is the bundle's.
	/usr/bin/python3 -c 'import json, ssl, shutil' 2>/dev/null || set -- python3
	if [ "$manager" = apt ]; then
		have ping || set -- "$@" iputils-ping
		have update-ca-certificates || set -- "$@" ca-certificates
	else
		have ping || set -- "$@" iputils
	fi
	[ $# -gt 0 ] || return 0
	# Ubuntu's needrestart would restart services after apt, containerd among them.
	export NEEDRESTART_SUSPEND=1 DEBIAN_FRONTEND=noninteractive
	case $manager in
	apt) packages --no-install-recommends install "$@" ;;
	*) packages --setopt=install_weak_deps=False install "$@" ;;
	esac || fail "$manager cannot install $*; add them to extra.packages and build again"
	echo "changed: installed $*"
}

# install_kernel_modules gives each kernel that lacks netfilter its extra modules, as on EL 10's cloud images.
# Preflight names a running kernel for which the bundle has none.
install_kernel_modules() {
	for index in /lib/modules/*/modules.dep; do
		dir=${index%/*}
		if [ ! -f "$index" ] || grep -qs '/br_netfilter[.]ko' "$index" "$dir/modules.builtin"; then continue; fi
		kernel=${dir##*/}
		case $kernel in
		*+*) name=kernel-$(echo "${kernel#*+}" | tr _ -)-modules-extra-${kernel%+*} ;;
		*) name=kernel-modules-extra-$kernel ;;
		esac
		packages list --available "$name" >/dev/null 2>&1 || continue
		if packages --setopt=install_weak_deps=False install "$name"; then
			echo "changed: installed $name"
		elif [ "$kernel" = "$(uname -r)" ]; then
			fail "$manager cannot install $name; add it to extra.packages, which carries all that it needs"
		else
			echo "note: $manager cannot install $name, so do not start that kernel"
		fi
	done
}

refresh_trust() {
	if is_preview || [ ! -e "$state/stale-trust" ]; then return; fi
	if have update-ca-trust; then
		update-ca-trust extract
	elif have update-ca-certificates; then
		# Only a fresh run drops the links to a certificate that has changed or gone.
		update-ca-certificates --fresh
	elif [ -n "$has_ca" ]; then
		fail "this node has no CA store; install ca-certificates, or add its OS to the spec's nodes and build again"
	fi
	rm "$state/stale-trust"
	echo "changed: the system's CA store"
}

is_active() { have systemctl && systemctl is-active --quiet "$1" 2>/dev/null; }

# containerd_property prints the values of properties of containerd's unit, whose names have commas between them.
containerd_property() { systemctl show -p "$1" containerd | sed 's/^[^=]*=//'; }

# containerd_has_pods holds if a shim runs in the containerd namespace of Kubernetes.
containerd_has_pods() { grep -qszx 'k8s[.]io' /proc/[0-9]*/cmdline; }

# restart_harm prints why a restart of containerd would end containers, or nothing.
restart_harm() {
	mode=$(containerd_property KillMode)
	case $mode in process | none) ;; *) echo "its unit has KillMode=$mode" && return ;; esac
	for unit in $(containerd_property BoundBy,RequiredBy,RequisiteOf,ConsistsOf,PropagatesStopTo); do
		# Pods outlive the kubelet too.
		if [ "$unit" != kubelet.service ] && is_active "$unit"; then echo "$unit would stop with it" && return; fi
	done
}

# refresh_containerd has containerd read the system's store again, which it does only once after its start.
# Docker and CRI-O need no restart. While the work is left to do, stale-runtime has the start time of the
# containerd that lacks the CA, so that a restart by anyone else counts.
refresh_containerd() {
	mark=$state/stale-runtime
	[ -e "$mark" ] || return 0
	if ! is_active containerd; then rm "$mark" && return; fi
	started=$(containerd_property ActiveEnterTimestampMonotonic)
	if [ ! -s "$mark" ]; then echo "$started" >"$mark"; fi
	if ! has_content "$mark" "$started"; then rm "$mark" && return; fi
	harm=$(restart_harm)
	if ! containerd_has_pods; then
		# This containerd works for another program, such as Docker, which pulls by itself.
		if [ -n "$harm" ] || is_active docker; then return; fi
	elif [ -n "$harm" ]; then
		fail "containerd needs a restart to trust the site, and that would end containers, as $harm;" \
			"drain this node, run 'systemctl restart containerd' on it, and try again"
	fi
	systemctl restart containerd
	rm "$mark"
	echo "changed: restarted containerd, whose containers go on running"
}

is_in_cluster() { [ -e /etc/kubernetes/kubelet.env ] || is_active kubelet; }

# name_servers FILE... prints the addresses in files like resolv.conf.
name_servers() { cat "$@" 2>/dev/null | sed -nE 's/^nameserver[[:space:]]+([0-9a-fA-F.:]+)([[:space:]#;].*)?$/\1/p'; }

as_json_list() { echo "[$(sed 's/.*/"&"/' | tr '\n' , | sed 's/,$//')]"; }

# own_facts tells the overrides which name servers this node knows, and which the kubelet would give CoreDNS.
# In a pod, a loopback address leads back to CoreDNS itself, so a file with one counts as empty.
own_facts() {
	loopback='^(127[.]|0[.]0[.]0[.]0$|::1?$)'
	behind_stub=/run/systemd/resolve/resolv.conf
	pod_file=${SPRAYCAN_RESOLV_CONF:-/etc/resolv.conf}
	known=$(name_servers "$pod_file" /etc/resolv.conf $behind_stub | grep -vE "$loopback" | sort -u | as_json_list)
	# On these, kubespray sends the kubelet past systemd-resolved's stub.
	if grep -qsE '^ID="?(ubuntu|fedora)"?$' /etc/os-release; then pod_file=$behind_stub; fi
	for_pods=$(name_servers "$pod_file" | as_json_list)
	if name_servers "$pod_file" | grep -qE "$loopback"; then for_pods='[]'; fi
	own $facts "{\"name_servers\": $known, \"pod_name_servers\": $for_pods}"
}

# delete_stale_routes deletes what kube-router leaves after a reset. The next cluster deals out the ranges anew.
delete_stale_routes() {
	if is_in_cluster || ! have ip; then return; fi
	for range in ${SPRAYCAN_POD_RANGES:-}; do
		case $range in *:*) family=-6 ;; *) family=-4 ;; esac
		# 17 is the protocol number with which kube-router marks its routes.
		[ -n "$(ip $family route show root "$range" proto 17 2>/dev/null)" ] || continue
		ip $family route flush root "$range" proto 17
		echo "changed: deleted the routes of an earlier cluster in $range"
	done
}

# note_subscriptions lists the Red Hat repositories that were on at first, as kubespray switches some off.
note_subscriptions() {
	original=/etc/yum.repos.d/redhat.repo
	if [ -f "$state/aside$original" ]; then original=$state/aside$original; fi
	if [ -e "$state/subscriptions" ] || [ ! -f "$original" ]; then return; fi
	sed -nE '/^\[/h; /^enabled *= *(1|[Tt]rue)/{g; s/^\[(.*)\].*/\1/p}' "$original" >"$state/subscriptions"
}

# restore_subscriptions tells subscription-manager too, which would write redhat.repo again from its own records.
restore_subscriptions() {
	if [ ! -s "$state/subscriptions" ] || ! have subscription-manager; then return; fi
	if disabled=$(LC_ALL=C subscription-manager repos --list-disabled); then
		disabled=$(echo "$disabled" | sed -n 's/^Repo ID: *//p' | grep -xFf "$state/subscriptions") || return 0
	else
		disabled=$(cat "$state/subscriptions")
	fi
	set --
	for repository in $disabled; do set -- "$@" "--enable=$repository"; done
	if subscription-manager repos "$@"; then
		echo "changed: subscription-manager repos $*"
	else
		echo "note: subscription-manager failed; when it reaches its server, run: subscription-manager repos $*"
	fi
}

note_address() {
	if [ -n "$address" ] && ! grep -qsxF "$address" "$state/addresses"; then echo "$address" >>"$state/addresses"; fi
}

# files_with_site prints the files that kubespray wrote for a runtime and that name an endpoint, past or present.
files_with_site() {
	while read -r address; do
		grep -rlsF -e "/$address/" -e "/$address\"" -e "\"$address/" -e "\"$address\"" \
			"$hosts_dir" /etc/containers/registries.conf.d /etc/crio/config.json || true
	done <"$state/addresses" | sort -u
}

# forget_site deletes the runtimes' files with the site and its login, which kubespray's reset leaves.
forget_site() {
	rm -rf /var/lib/apt/lists/*_bundles_*_apt_* /var/lib/apt/lists/*spraycan.mirrors* \
		/var/lib/apt/lists/auxfiles/*spraycan.mirrors* \
		/var/cache/dnf/spraycan* /var/cache/libdnf5/spraycan* /var/cache/yum/*/*/spraycan
	files_with_site | while IFS= read -r file; do
		if is_in_cluster; then
			echo "note: $file still names the site, as this node is in a cluster"
		else
			rm "$file"
			echo "changed: deleted $file"
		fi
	done
	if [ -d "$hosts_dir" ]; then find "$hosts_dir" -mindepth 1 -type d -empty -delete; fi
}

own_sources() {
	{ system=$(bundled_system); } 3>&1
	case $system in
	'') ;;
	debian-* | ubuntu-*)
		manager=apt
		own_apt
		;;
	*)
		manager=yum
		if have dnf; then manager=dnf; fi
		own_dnf
		;;
	esac
}

find_registries() {
	if [ -d "$hosts_dir" ] && [ -x /usr/bin/python3 ]; then echo "found: registries"; fi
}

# renew_compiled_modules gives the bundle's Ansible an empty directory for its modules' code. It can do without.
renew_compiled_modules() {
	{ rm -rf "$compiled_modules" && mkdir -m 700 "$compiled_modules"; } 2>/dev/null || true
}

prepare() {
	case $SPRAYCAN_BUNDLE_URL in
	http://?* | https://?*) ;;
	*) fail "spraycan_bundle_url is not a URL; pass the output of 'spraycan overrides' with -e" ;;
	esac
	mkdir -p "$state"
	touch "$written"
	trap 'rm -rf "$logins"' EXIT
	renew_compiled_modules
	note_subscriptions
	each_endpoint '' note_address
	each_endpoint '' own_ca
	own_facts
	each_endpoint docker own_docker
	each_endpoint helm own_helm
	own_sources
	release_others
	if [ -n "$system" ]; then
		unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY all_proxy ALL_PROXY
		refresh_index
		install_basics
		if [ "$manager" = dnf ]; then install_kernel_modules; fi
	fi
	refresh_trust
	refresh_containerd
	delete_stale_routes
	find_registries
}

# preview changes nothing. It leaves out the logins, which the node has not been handed.
preview() {
	has_new_ca=
	each_endpoint '' own_ca
	own_facts
	own_sources
	if [ -n "$has_new_ca" ] && is_active containerd && containerd_has_pods; then
		harm=$(restart_harm)
		echo "would: ${harm:+fail, as it has to }restart containerd${harm:+, and $harm}"
	fi
	if [ -f "$written" ] && [ -d "$hosts_dir/_default" ]; then echo "found: deployed by spraycan"; fi
	find_registries
}

undo() {
	[ -f "$written" ] || return 0
	note_subscriptions
	touch "$state/addresses"
	each_endpoint '' note_address
	restore_subscriptions
	release_others
	refresh_trust
	forget_site
	delete_stale_routes
	rm -rf "$compiled_modules"
	rm -r "$state"
}

has_ca=
place=${SPRAYCAN_BUNDLE_URL#*://}
bundle=${place#"${place%/bundles/*/*}"}
case $SPRAYCAN_STATE in
present) prepare ;;
preview) preview ;;
absent) undo ;;
*) fail "spraycan_state is '$SPRAYCAN_STATE', and must be present, preview or absent" ;;
esac
