#!/bin/sh
# Turns a container's root into that of a virtual machine. It runs in that root.
set -eu

mkdir -p /etc/initramfs-tools/conf.d
echo MODULES=list >/etc/initramfs-tools/conf.d/emulation
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
export DEBIAN_FRONTEND=noninteractive
apt-get update -o Acquire::Languages=none
apt-get install --yes --no-install-recommends udev initramfs-tools
printf 'virtio_pci\nvirtio_blk\next4\n' >>/etc/initramfs-tools/modules
apt-get install --yes --no-install-recommends linux-image-cloud-amd64
apt-get clean
rm -rf /var/lib/apt/lists/* /usr/sbin/policy-rc.d
# No package of the bundle is to make the initramfs again.
sed -i 's/^update_initramfs=.*/update_initramfs=no/' /etc/initramfs-tools/update-initramfs.conf

echo '/dev/vda / ext4 noatime 0 0' >/etc/fstab
systemctl unmask systemd-networkd.service systemd-networkd.socket sys-kernel-debug.mount
systemctl enable systemd-networkd

# This generator fails without a virtual socket, at each of the many reloads of systemd.
mkdir -p /etc/systemd/system-generators
ln -s /dev/null /etc/systemd/system-generators/systemd-ssh-generator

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
