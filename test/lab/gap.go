package main

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

const (
	siteIP      = "192.0.2.1"
	siteAddress = siteIP + ":8443"
	// clusterRange holds kubespray's default service and pod addresses.
	clusterRange = "10.233.0.0/16"
)

// gap is a network with no way out. Its default route and its name server only take notes.
type gap struct {
	mu sync.Mutex
	// outside counts packets by source and destination, and questions by name.
	outside map[string]int
	// strays counts packets for the cluster's own addresses, which a node sends to its gateway
	// until kube-proxy has claimed them.
	strays int
}

// openGap sets up the namespace. Each machine has a link of its own with no address to spare,
// so a packet for any other address is routed, and ends in the counter.
func (l *lab) openGap() error {
	l.gap = &gap{outside: map[string]int{}}
	l.machines = map[string]*machine{}
	for setting, value := range map[string]string{
		"ipv4/ip_forward": "1", "ipv4/conf/all/rp_filter": "0", "ipv4/conf/default/rp_filter": "0",
	} {
		if err := os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0); err != nil {
			return err
		}
	}
	exit, err := openInterface("exit", unix.IFF_TUN)
	if err != nil {
		return err
	}
	go l.gap.countPackets(exit)
	if err := l.ip("link set lo up", "address add "+siteIP+"/32 dev lo", "link set exit up", "route add default dev exit src "+siteIP); err != nil {
		return err
	}
	resolver, err := net.ListenPacket("udp", siteIP+":53")
	if err != nil {
		return err
	}
	go l.gap.denyNames(resolver)
	return nil
}

func (l *lab) ip(commands ...string) error {
	ip := l.command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return finish(ip)
}

// openInterface makes a TUN or TAP interface, which lasts as long as the file is open.
func openInterface(name string, kind uint16) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(kind | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}
	if err != nil {
		return nil, fmt.Errorf("making interface %s: %w", name, err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (g *gap) countPackets(exit *os.File) {
	packet := make([]byte, 1<<16)
	for {
		n, err := exit.Read(packet)
		if err != nil {
			g.note("the counter failed: " + err.Error())
			return
		}
		g.count(packet[:n])
	}
}

func (g *gap) count(packet []byte) {
	header, err := ipv4.ParseHeader(packet)
	if err != nil || header.Version != ipv4.Version {
		return // the kernel's own IPv6 greetings: nothing has an IPv6 route
	}
	if to, _ := netip.AddrFromSlice(header.Dst.To4()); netip.MustParsePrefix(clusterRange).Contains(to) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.strays++
		return
	}
	g.note(fmt.Sprintf("%s to %s", header.Src, header.Dst))
}

// denyNames answers that no name exists. An attempt to reach a public host ends here, before
// its first packet, so these questions count too.
func (g *gap) denyNames(resolver net.PacketConn) {
	packet := make([]byte, 1<<16)
	for {
		n, from, err := resolver.ReadFrom(packet)
		if err != nil {
			g.note("the name server failed: " + err.Error())
			return
		}
		var message dnsmessage.Message
		if message.Unpack(packet[:n]) != nil {
			continue
		}
		for _, question := range message.Questions {
			if asksForOutsideHost(question) {
				g.note("lookup of " + question.Name.String())
			}
		}
		message.Response, message.RecursionAvailable, message.RCode = true, true, dnsmessage.RCodeNameError
		if answer, err := message.Pack(); err == nil {
			_, _ = resolver.WriteTo(answer, from) // the client asks again
		}
	}
}

// asksForOutsideHost leaves out reverse lookups, CoreDNS's probes, and local names.
func asksForOutsideHost(question dnsmessage.Question) bool {
	name := strings.TrimSuffix(question.Name.String(), ".")
	isAddress := question.Type == dnsmessage.TypeA || question.Type == dnsmessage.TypeAAAA
	return isAddress && strings.Contains(name, ".") && !strings.HasSuffix(name, ".cluster.local")
}

func (g *gap) note(attempt string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.outside[attempt]++
}

// take returns the counts since the last call.
func (g *gap) take() (outside map[string]int, strays int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	outside, strays = g.outside, g.strays
	g.outside, g.strays = map[string]int{}, 0
	return outside, strays
}

// checkNothingLeft fails if anything has tried to leave the gap since the last check.
func (l *lab) checkNothingLeft() error {
	outside, strays := l.gap.take()
	if len(outside) > 0 {
		return fmt.Errorf("attempts to leave the gap: %v", outside)
	}
	l.held("no packet for an outside address and no lookup of an outside name (%d packets for %s)", strays, clusterRange)
	return nil
}
