package main

import (
	"fmt"
	"strings"
)

// bootBare boots each machine once, shows that the counter counts, and keeps the machine as it
// is before anything is installed.
func (l *lab) bootBare() error {
	for _, n := range []node{controlPlane, worker} {
		m, err := l.startMachine(n, "")
		if err != nil {
			return err
		}
		if err := steps(m.checkBare, m.configurePodNetwork, m.checkCounter, func() error { return m.save(bare) }); err != nil {
			return err
		}
		l.stopMachine(n)
	}
	l.held("the machines have no Python, ping or CA certificates, and their apt source is the public one")
	l.held("the counter sees a machine's connection to an outside address, and its lookup of an outside name")
	return nil
}

func (m *machine) checkBare() error {
	return m.run("systemctl is-system-running --wait && ! command -v python3 && ! command -v ping && " +
		"! command -v update-ca-certificates && grep '^deb http' /etc/apt/sources.list")
}

// configurePodNetwork does what kubespray's network plugin "cni" leaves to the machine's owner.
func (m *machine) configurePodNetwork() error {
	return m.run("mkdir -p /etc/cni/net.d && cat >/etc/cni/net.d/10-lab.conflist",
		`{"cniVersion": "1.0.0", "name": "lab", "plugins": [{`,
		`  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,`,
		`  "ipam": {"type": "host-local", "subnet": "`+m.podSubnet()+`"}}]}`)
}

func (m *machine) checkCounter() error {
	// Both are reserved for documentation, and neither attempt gets past the gap's own counter.
	const address, name = "198.51.100.1", "example.org"
	if err := m.run("! timeout 2 bash -c ': </dev/tcp/" + address + "/443' && ! getent hosts " + name); err != nil {
		return err
	}
	outside, _ := m.lab.gap.take()
	if seen := fmt.Sprint(outside); len(outside) != 2 || !strings.Contains(seen, address) || !strings.Contains(seen, name) {
		return fmt.Errorf("the counter should have seen just %s and %s, but saw %s", address, name, seen)
	}
	return nil
}
