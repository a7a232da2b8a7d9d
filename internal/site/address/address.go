// Package address reads and finds the HOST:PORT addresses by which nodes reach a site.
package address

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
)

const defaultPort = "8443"

var hostName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

const maxHostName = 253

// virtualInterface matches the interfaces of containers and clusters, whose addresses nodes cannot reach.
var virtualInterface = regexp.MustCompile(
	`^(docker|br-[0-9a-f]{12}|podman|nerdctl|cni|flannel|cali|cilium|lxc|veth|tunl|vxlan\.|kube-|nodelocaldns)`)

// Host returns an address without its port.
func Host(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// Hosts returns the hosts of addresses, each once.
func Hosts(addresses []string) (hosts []string) {
	for _, address := range addresses {
		host := Host(address)
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Parse reads the values of --address, and returns each once, as HOST:PORT.
func Parse(given []string) ([]string, error) {
	var addresses []string
	var problems []error
	for _, text := range given {
		address, err := parseAddress(text)
		if err != nil {
			problems = append(problems, fault.Usage.Errorf("--address %q: %w", text, err))
		} else if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, errors.Join(problems...)
}

func parseAddress(text string) (string, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.Contains(text, "/") {
		return "", errors.New("give HOST:PORT, with no scheme or path")
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
		port = defaultPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	host = strings.TrimSuffix(host, ".")
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "" || ip.IsUnspecified() || ip.Zone() != "":
		return "", errors.New("give the name or address by which nodes reach this host")
	case err == nil:
		host = ip.Unmap().String()
	case !hostName.MatchString(host) || len(host) > maxHostName:
		return "", errors.New("that is not a host name or an IP address")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// OfThisHost returns this host's addresses, with the default port.
// It reads the interfaces, not the routes: a host in a gap may have no default route.
func OfThisHost() ([]string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var ips []netip.Addr
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 || virtualInterface.MatchString(device.Name) {
			continue
		}
		assigned, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range assigned {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				ips = append(ips, prefix.Addr())
			}
		}
	}
	name, err := os.Hostname()
	return defaultAddresses(name, ips), err
}

// defaultAddresses puts IPv4 first and the name last, as a gap may have no DNS.
func defaultAddresses(name string, ips []netip.Addr) []string {
	ips = slices.DeleteFunc(ips, func(ip netip.Addr) bool { return !ip.IsGlobalUnicast() })
	if len(ips) == 0 {
		ips = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	var addresses []string
	for _, ip := range ips {
		addresses = append(addresses, net.JoinHostPort(ip.String(), defaultPort))
	}
	if address, err := parseAddress(name); err == nil {
		addresses = append(addresses, address)
	}
	return addresses
}
