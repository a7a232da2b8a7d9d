//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

var (
	// Network holds the machines' addresses. RFC 5737 reserves it, so no real host has one.
	Network = netip.MustParsePrefix("192.0.2.0/24")
	// Gateway is the machines' default route and name server. It forwards nothing, and knows no name.
	Gateway = Network.Addr().Next()
)

// Gap is a network with no way out, and the machines on it. Its methods may be called at the same time.
type Gap struct {
	slot    *slot
	cgroups *cgroups
	network *network

	mu       sync.Mutex
	machines []*Machine
}

// Spec describes a machine.
type Spec struct {
	// Name is also its host name.
	Name    string
	Address netip.Addr
	// Root is the path of an uncompressed tar that has systemd.
	Root string
	// Files are written before it boots. They may replace its /etc/hostname, /etc/hosts and /etc/resolv.conf.
	Files []File
}

var hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Open makes a gap whose machines' files are below dir. It first cleans up after processes that were killed.
func Open(dir string) (*Gap, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	s, err := takeSlot(dir)
	if err != nil {
		return nil, err
	}
	g := &Gap{slot: s}
	g.network, err = openNetwork()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a network: %w", err), s.release())
	}
	g.cgroups, err = makeCgroups(s)
	if err != nil {
		return nil, errors.Join(err, g.network.close(), s.release())
	}
	return g, nil
}

// Boot makes a machine, and returns once its systemd has started its units.
func (g *Gap) Boot(ctx context.Context, spec Spec) (*Machine, error) {
	m, err := g.add(spec)
	if err != nil {
		return nil, err
	}
	if err := m.create(ctx, spec); err != nil {
		return nil, errors.Join(fmt.Errorf("making machine %s: %w", m.Name, err), m.Remove())
	}
	if err := m.Start(ctx); err != nil {
		return nil, errors.Join(err, m.Remove())
	}
	return m, nil
}

// add gives a new machine its name, address and user IDs.
func (g *Gap) add(spec Spec) (*Machine, error) {
	if !hostnamePattern.MatchString(spec.Name) {
		return nil, fmt.Errorf("%q cannot be a machine's host name", spec.Name)
	}
	if !Network.Contains(spec.Address) || spec.Address == Gateway {
		return nil, fmt.Errorf("%s cannot be a machine's address: choose another in %s", spec.Address, Network)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	collides := func(m *Machine) bool { return m.Name == spec.Name || m.Address == spec.Address }
	if slices.ContainsFunc(g.machines, collides) {
		return nil, fmt.Errorf("another machine has the name %s or the address %s", spec.Name, spec.Address)
	}
	for n := range machinesPerSlot {
		rootID := g.slot.rootID(n)
		if !slices.ContainsFunc(g.machines, func(m *Machine) bool { return m.rootID == rootID }) {
			m := &Machine{Name: spec.Name, Address: spec.Address, gap: g, rootID: rootID}
			g.machines = append(g.machines, m)
			return m, nil
		}
	}
	return nil, fmt.Errorf("there can be at most %d machines", machinesPerSlot)
}

func (g *Gap) forget(removed *Machine) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.machines = slices.DeleteFunc(g.machines, func(m *Machine) bool { return m == removed })
}

// Attempts returns the attempts to leave so far, the earliest first.
func (g *Gap) Attempts() []Attempt { return g.network.attempts.list() }

// Route has the gateway forward a range, such as that of its pods, to a machine. Packets for it are no attempts.
func (g *Gap) Route(destination netip.Prefix, via *Machine) error {
	return g.network.route(destination, via.Address)
}

// Listen opens a TCP port on Gateway.
func (g *Gap) Listen(port int) (listener net.Listener, err error) {
	err = inNetwork(g.network.namespace, func() error {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: Gateway.AsSlice(), Port: port})
		return err
	})
	return listener, err
}

// Close stops the machines, and removes all that the gap has made.
func (g *Gap) Close() error {
	g.mu.Lock()
	machines := slices.Clone(g.machines)
	g.mu.Unlock()
	var errs []error
	for _, m := range machines {
		errs = append(errs, m.Stop())
	}
	defer g.cgroups.release()
	return errors.Join(append(errs, g.network.close(), g.slot.release())...)
}

// create unpacks the machine's root.
func (m *Machine) create(ctx context.Context, spec Spec) error {
	archive, err := os.Open(spec.Root)
	if err != nil {
		return err
	}
	defer archive.Close()
	dir, root, err := m.gap.slot.makeContainerDir(m.Name, m.rootID)
	if err != nil {
		return err
	}
	defer root.Close()
	m.dir = dir
	if err := root.extract(ctx, archive); err != nil {
		return err
	}
	hosts := fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s %s\n", m.Address, m.Name)
	identity := []File{
		{Path: "/etc/hostname", Content: []byte(m.Name + "\n")},
		{Path: "/etc/hosts", Content: []byte(hosts)},
		{Path: "/etc/resolv.conf", Content: []byte("nameserver " + Gateway.String() + "\n")},
		{Path: "/etc/machine-id", Mode: 0o444}, // systemd fills an empty one
	}
	return root.addFiles(slices.Concat(identity, kernelFiles(), spec.Files))
}

// kernelFiles describe the kernel that machines share with the host. kubeadm and Ansible's modprobe read them.
func kernelFiles() []File {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad pointer
	release := unix.ByteSliceToString(system.Release[:])
	return hostFiles("/boot/config-"+release, "/lib/modules/"+release+"/modules.builtin")
}
