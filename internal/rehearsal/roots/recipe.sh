#!/bin/sh
# Turns a container image into the root of a small server. It runs in that root, with the environment of recipe.go.
# shellcheck disable=SC2086 # $PACKAGES is a list.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
umask 022
units=/etc/systemd/system
work=$(mktemp -d)
chmod 755 "$work"

mv "$HOST_CAS" "$work/ca.pem"
cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >>"$work/ca.pem" 2>/dev/null || true

require() {
	command -v "$1" >/dev/null || {
		echo "The image has no $1. Use the distribution's full image, not a minimal one." >&2
		exit 1
	}
}

install_apt() {
	require apt-get
	export DEBIAN_FRONTEND=noninteractive
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod 755 /usr/sbin/policy-rc.d
	set -- --quiet -o "Acquire::https::CaInfo=$work/ca.pem" -o Acquire::Retries=3 -o Acquire::Languages=none \
		-o Dpkg::Use-Pty=false -o Dpkg::Options::=--force-unsafe-io
	if [ -n "$REPOSITORIES" ]; then
		printf %s "$REPOSITORIES" >"$work/sources.list"
		set -- "$@" -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
	fi
	apt-get "$@" -o APT::Update::Error-Mode=any update
	apt-get "$@" install --yes --no-install-recommends --no-upgrade $PACKAGES
	apt-get clean
	# With old indexes, apt would know packages that the site does not have.
	find /var/lib/apt/lists -type f -delete

	# An image starts no service that a package brings, and leaves out files.
	rm -f /usr/sbin/policy-rc.d /etc/apt/apt.conf.d/docker-* \
		/etc/dpkg/dpkg.cfg.d/docker* /etc/dpkg/dpkg.cfg.d/excludes
	if [ -n "$(dpkg-divert --list /sbin/initctl)" ]; then
		rm -f /sbin/initctl
		dpkg-divert --quiet --local --rename --remove /sbin/initctl
	fi
	# Nothing on this disk outlives the rehearsal.
	echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/spraycan
}

install_rpm() {
	require dnf
	set -- --assumeyes "--setopt=sslcacert=$work/ca.pem" --setopt=install_weak_deps=False
	if [ -n "$REPOSITORIES" ]; then
		# The keys are those that the image's own repositories name.
		keys=$(grep -ho 'file:///[^ ]*' /etc/yum.repos.d/*.repo | sort -u | tr '\n' ' ')
		printf %s "$REPOSITORIES" | sed "/^gpgcheck=/a gpgkey=$keys" >"$work/release.repo"
		set -- "$@" "--setopt=reposdir=$work"
	fi
	# An image has small variants, which conflict with the packages that a server has and kubespray asks for.
	# Amazon's servers have them too.
	if ! grep -q '^ID="\?amzn' /etc/os-release; then
		for small in curl-minimal libcurl-minimal coreutils-single; do
			if rpm --quiet --query $small; then PACKAGES="$PACKAGES ${small%-*}"; fi
		done
	fi
	dnf "$@" install --allowerasing $PACKAGES
	rm -rf /var/cache/dnf/* /var/cache/libdnf5/* /etc/rpm/macros.image-language-conf
	if [ -f /etc/dnf/dnf.conf ]; then sed -i '/^tsflags *= *nodocs *$/d' /etc/dnf/dnf.conf; fi
}

mask() {
	for unit; do ln -sf /dev/null "$units/$unit"; done
}

# mask_present leaves out the units that the root lacks, as kubespray acts on the ones that it finds.
mask_present() {
	for unit; do
		if [ -e "/usr/lib/systemd/system/$unit" ] || [ -e "/lib/systemd/system/$unit" ]; then mask "$unit"; fi
	done
}

case $PACKAGING in
apt) sshd=ssh.service ;;
rpm) sshd=sshd.service ;;
esac
"install_$PACKAGING"

# Images mask these, and servers run them.
for unit in systemd-logind.service systemd-remount-fs.service; do
	if [ "$(readlink "$units/$unit")" = /dev/null ]; then rm "$units/$unit"; fi
done
# These cannot work in a container.
mask getty.target console-getty.service dev-hugepages.mount sys-fs-fuse-connections.mount \
	sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount systemd-journald-audit.socket
mask_present auditd.service kdump.service multipathd.service multipathd.socket
# These would take the machine's address away, or wait for one.
mask_present NetworkManager.service NetworkManager-wait-online.service networking.service \
	systemd-networkd.service systemd-networkd.socket systemd-networkd-wait-online.service
# These reach out, or take a package manager's lock, at times that have nothing to do with the deployment.
mask apt-daily.timer apt-daily-upgrade.timer motd-news.timer ua-timer.timer update-notifier-download.timer \
	update-notifier-motd.timer fwupd-refresh.timer dnf-makecache.timer dnf5-makecache.timer dnf-automatic.timer \
	insights-client.timer rpm-ostree-countme.timer unbound-anchor.timer \
	dpkg-db-backup.timer e2scrub_all.timer fstrim.timer xfs_scrub_all.timer
mask_present rhsmcertd.service snapd.service snapd.socket snapd.seeded.service pollinate.service
if [ -d /etc/cloud ]; then : >/etc/cloud/cloud-init.disabled; fi

# Each machine makes its own host key and ID when it boots.
rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /etc/machine-id
: >/etc/machine-id
cat >$units/spraycan-host-key.service <<END
[Unit]
Description=Make the SSH host key
ConditionPathExists=!/etc/ssh/ssh_host_ed25519_key
Before=$sshd sshd-keygen.service sshd-keygen@ed25519.service

[Service]
Type=oneshot
ExecStart=/usr/bin/ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key

[Install]
WantedBy=multi-user.target $sshd
END
systemctl --quiet enable spraycan-host-key.service "$sshd"
ln -sf /lib/systemd/system/multi-user.target $units/default.target

# A machine has none of the disks of the server that its root may come from.
: >/etc/fstab
rm -rf /.dockerenv /run/.containerenv /run/systemd/container /etc/crypttab "$work"
