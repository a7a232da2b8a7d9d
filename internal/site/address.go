package site

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
)

const defaultPort = "8443"

var (
	hostName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	// Addresses on these interfaces belong to containers and clusters, and nodes cannot reach them.
	virtualInterface = regexp.MustCompile(`^(docker|br-[0-9a-f]{12}|podman|nerdctl|cni|flannel|cali|cilium|lxc|veth|tunl|vxlan\.|kube-|nodelocaldns)`)
)

// endpoint is how nodes reach the site.
type endpoint struct {
	Addresses []string `json:"addresses"`
	PlainHTTP bool     `json:"plainHttp,omitempty"`
	// OwnCertificate is set when the server presents the user's certificate, and OwnCA
	// when the site also has the CA behind that, for nodes to trust.
	OwnCertificate bool `json:"ownCertificate,omitempty"`
	OwnCA          bool `json:"ownCa,omitempty"`
	// OwnExpires is when the user's certificate ends, for operators, who may not read its file.
	OwnExpires time.Time `json:"ownExpires,omitzero"`
	// EarlierCAExpires is when the site's CA ended before it was extended. Nodes have that copy until
	// their next run.
	EarlierCAExpires time.Time `json:"earlierCaExpires,omitzero"`
}

// Addresses are every HOST:PORT that the site goes by. Nodes are given the first.
func (s *Site) Addresses() []string { return slices.Clone(s.state.Addresses) }

// Address is the HOST:PORT that nodes use.
func (s *Site) Address() string { return s.state.Addresses[0] }

// PlainHTTP reports whether the site is served without TLS.
func (s *Site) PlainHTTP() bool { return s.state.PlainHTTP }

// URL is the site's root as nodes reach it, with no slash at the end.
func (s *Site) URL() string { return s.URLs()[0] }

// URLs has the root for each address.
func (s *Site) URLs() []string {
	var urls []string
	for _, address := range s.state.Addresses {
		urls = append(urls, s.scheme()+"://"+address)
	}
	return urls
}

func (s *Site) scheme() string {
	if s.PlainHTTP() {
		return "http"
	}
	return "https"
}

// ListenAddress is the first address's port on every interface, as an address may be a name or lie
// behind NAT. A site whose only address is on loopback stays there.
func (s *Site) ListenAddress() string {
	if address, err := netip.ParseAddrPort(s.Address()); err == nil && address.Addr().IsLoopback() && len(s.state.Addresses) == 1 {
		return s.Address()
	}
	_, port, _ := net.SplitHostPort(s.Address())
	return ":" + port
}

func (e endpoint) hosts() []string {
	var hosts []string
	for _, address := range e.Addresses {
		if host, _, _ := net.SplitHostPort(address); !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func parseAddresses(given []string) ([]string, error) {
	var addresses []string
	var problems []error
	for _, text := range given {
		if address, err := parseAddress(text); err != nil {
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
		host, port = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), defaultPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	host = strings.TrimSuffix(host, ".")
	switch ip, err := netip.ParseAddr(host); {
	case host == "" || ip.IsUnspecified() || ip.Zone() != "":
		return "", errors.New("give the name or address by which nodes reach this host")
	case err == nil:
		host = ip.Unmap().String()
	case !hostName.MatchString(host) || len(host) > 253:
		return "", errors.New("that is no host name or IP address")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// hostAddresses reads the interfaces, not the routes: a host in a gap may have no default route.
func hostAddresses() ([]string, error) {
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
