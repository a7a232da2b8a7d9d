#!/bin/sh
# Finishes the guest, from inside its root. The argument is the address of its name server.
set -eu

echo '/dev/vda / ext4 noatime 0 0' >/etc/fstab
printf '127.0.0.1 localhost\n::1 localhost\n' >/etc/hosts
echo "nameserver $1" | tee /etc/resolv.conf.original >/etc/resolv.conf
rm -f /etc/hostname
: >/etc/machine-id

# A machine's name and address come from its kernel command line.
systemctl enable systemd-networkd systemd-network-generator
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer \
	e2scrub_all.timer xfs_scrub_all.timer getty.target systemd-networkd-wait-online.service

# This generator fails without a virtual socket, at each of the many reloads of systemd.
mkdir -p /etc/systemd/system-generators
ln -s /dev/null /etc/systemd/system-generators/systemd-ssh-generator

# Debian's containerd looks for network plugins here, and kubespray installs them in /opt.
ln -s /opt/cni/bin /usr/lib/cni

# Emulation spends much of its time in Go's garbage collector, and memory is plentiful.
mkdir -p /etc/systemd/system.conf.d
printf '[Manager]\nDefaultEnvironment=GOGC=400\nDefaultTimeoutStartSec=300\n' >/etc/systemd/system.conf.d/emulation.conf

# An emulated control plane is never idle, and would halve the speed of Ansible's tasks.
mkdir -p /etc/systemd/system/ssh.service.d /etc/systemd/system/system.slice.d
printf '[Service]\nCPUWeight=3000\n' >/etc/systemd/system/ssh.service.d/emulation.conf
printf '[Slice]\nCPUWeight=200\n' >/etc/systemd/system/system.slice.d/emulation.conf

# The public apt source stays, as on any new machine.
apt-get clean
rm -rf /var/lib/apt/lists/* /usr/sbin/policy-rc.d
