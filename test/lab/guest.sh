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

# An emulated control plane leaves no idle time. Ansible's tasks go first, then etcd and the API
# server, which the retries of all the others would keep from ever starting.
cd /etc/systemd/system
mkdir -p ssh.service.d etcd.service.d system.slice.d
printf '[Slice]\nCPUWeight=1000\n' >ansible.slice
printf '[Service]\nSlice=ansible.slice\n' >ssh.service.d/emulation.conf
printf '[Slice]\nCPUWeight=40\n' >system.slice.d/emulation.conf
printf '[Service]\nCPUWeight=1000\n' >etcd.service.d/emulation.conf
cat >emulation.service <<'END'
[Service]
Slice=ansible.slice
ExecStart=/usr/local/sbin/emulation
[Install]
WantedBy=multi-user.target
END
cat >/usr/local/sbin/emulation <<'END'
#!/bin/sh
# Each switch of process empties the emulator's caches.
echo 10000000 >/sys/kernel/debug/sched/base_slice_ns
echo NO_WAKEUP_PREEMPTION >/sys/kernel/debug/sched/features
while sleep 10; do
	for pid in $(pgrep -x kube-apiserver); do
		read -r cgroup <"/proc/$pid/cgroup" && pod=${cgroup%/*} && echo 1000 >"/sys/fs/cgroup${pod#0::}/cpu.weight"
	done
done
END
chmod +x /usr/local/sbin/emulation
systemctl enable emulation

# The public apt source stays, as on any new machine.
apt-get clean
rm -rf /var/lib/apt/lists/* /usr/sbin/policy-rc.d
