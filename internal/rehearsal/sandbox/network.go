//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// network is a namespace whose only links are a bridge and its machines'. As it has no default route, the kernel
// answers a packet for the outside with "unreachable", and the sender fails at once.
type network struct {
	namespace netns.NsHandle
	links     *netlink.Handle
	bridge    netlink.Link
	sockets   []io.Closer
	attempts  *attemptLog

	mu sync.Mutex
	// inside are the ranges that the gateway reaches.
	inside []netip.Prefix
	// machines has the name of the machine at each address.
	machines map[netip.Addr]string
}

func openNetwork() (*network, error) {
	n := &network{
		namespace: netns.None(),
		attempts:  newAttemptLog(),
		inside:    []netip.Prefix{Network},
		machines:  map[netip.Addr]string{},
	}
	if err := onOwnThread(n.create); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

// create moves the calling thread into a new namespace, and sets that up.
func (n *network) create() (err error) {
	n.namespace, err = netns.New()
	if err != nil {
		return err
	}
	n.links, err = netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	// These belong to the namespace. Without a limit on ICMP, every sender learns that it failed.
	settings := map[string]string{"ip_forward": "1", "icmp_ratelimit": "0", "conf/all/send_redirects": "0"}
	for name, value := range settings {
		if err := writeControl("/proc/sys/net/ipv4", name, value); err != nil {
			return err
		}
	}
	n.bridge = &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "gap", HardwareAddr: hardwareAddress(Gateway)}}
	if err := n.links.LinkAdd(n.bridge); err != nil {
		return err
	}
	if err := bringUp(n.links, "gap", Gateway); err != nil {
		return err
	}
	packets, err := capture(n.bridge.Attrs().Index, nil, n.notePacket)
	if err != nil {
		return err
	}
	n.sockets = append(n.sockets, packets)
	nameServer, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(Gateway, dnsPort)))
	if err != nil {
		return err
	}
	n.sockets = append(n.sockets, nameServer)
	go denyNames(nameServer)
	return nil
}

func (n *network) close() error {
	var errs []error
	for _, socket := range n.sockets {
		errs = append(errs, socket.Close())
	}
	if n.links != nil {
		n.links.Close()
	}
	if n.namespace.IsOpen() {
		errs = append(errs, n.namespace.Close())
	}
	return errors.Join(errs...)
}

// plug gives a machine's first process its link to the bridge, with its address and default route.
func (n *network) plug(name string, address netip.Addr, pid int) (unplug func() error, err error) {
	n.mu.Lock()
	n.machines[address] = name
	n.mu.Unlock()
	inside, err := netns.GetFromPid(pid)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name = fmt.Sprintf("machine%d", address.As4()[3])
	cable.MasterIndex = n.bridge.Attrs().Index
	cable.Flags = net.FlagUp
	cable.PeerName = "eth0"
	cable.PeerHardwareAddr = hardwareAddress(address)
	cable.PeerNamespace = netlink.NsFd(inside)
	if err := n.links.LinkAdd(cable); err != nil {
		return nil, fmt.Errorf("adding a link: %w", err)
	}
	var packets io.Closer
	err = inNetwork(inside, func() error {
		if err := configure(address); err != nil {
			return err
		}
		packets, err = capture(everyLink, firstPacketsFilter, func(p packet) { n.attempts.noteAsker(name, p) })
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting up a link: %w", err), n.links.LinkDel(cable))
	}
	return func() error {
		_ = n.links.LinkDel(cable) // the machine may have deleted its end
		return packets.Close()
	}, nil
}

// configure sets up the calling thread's namespace as a machine's.
func configure(address netip.Addr) error {
	links, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer links.Close()
	if err := bringUp(links, "eth0", address); err != nil {
		return err
	}
	return links.RouteAdd(&netlink.Route{Gw: Gateway.AsSlice()})
}

// bringUp starts loopback, and a link with its address.
func bringUp(links *netlink.Handle, name string, address netip.Addr) error {
	loopback, err := links.LinkByName("lo")
	if err != nil {
		return err
	}
	link, err := links.LinkByName(name)
	if err != nil {
		return err
	}
	own := &netlink.Addr{IPNet: ipNet(netip.PrefixFrom(address, Network.Bits()))}
	return errors.Join(links.LinkSetUp(loopback), links.AddrAdd(link, own), links.LinkSetUp(link))
}

func (n *network) route(destination netip.Prefix, via netip.Addr) error {
	if err := n.links.RouteReplace(&netlink.Route{Dst: ipNet(destination.Masked()), Gw: via.AsSlice()}); err != nil {
		return fmt.Errorf("routing %s to %s: %w", destination, via, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.inside = append(n.inside, destination)
	return nil
}

// notePacket notes what reaches the gateway, if it is meant for the outside.
func (n *network) notePacket(p packet) {
	n.mu.Lock()
	defer n.mu.Unlock()
	to := p.to.Addr()
	isInside := slices.ContainsFunc(n.inside, func(r netip.Prefix) bool { return r.Contains(to) })
	attempt := Attempt{Machine: n.machines[p.sender], From: p.from}
	switch {
	case to == Gateway && p.name != "":
		attempt.Name = p.name
	case !isInside && !to.IsMulticast() && p.isForUs:
		attempt.To = p.to
	default:
		return
	}
	n.attempts.note(attempt)
}

// hardwareAddress holds the IP address, so that a pod's packet shows which machine it came through.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x00}, address.AsSlice()...)
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}
