package jinja

import (
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// addressFilters are those of ansible.utils, under each name they have had.
func addressFilters() builtins {
	table := builtins{}
	for name, b := range (builtins{
		"ipaddr":  ipFilter(func(netip.Addr) bool { return true }),
		"ipv4":    ipFilter(netip.Addr.Is4),
		"ipv6":    ipFilter(netip.Addr.Is6),
		"ipwrap":  define("", ipWrap),
		"nthhost": define("query", nthHost),
		"ipmath":  define("amount", ipMath),
	}) {
		for _, collection := range []string{"", "ansible.utils.", "ansible.netcommon."} {
			table[collection+name] = b
		}
	}
	return table
}

// address is an IP address, and a prefix length if one was written.
type address struct {
	netip.Prefix
	hasLength bool
}

func parseAddress(v Value) (address, bool) {
	if !Truthy(strict(v)) {
		return address{}, false
	}
	host, mask, hasLength := strings.Cut(text(v), "/")
	if isDigits(host) {
		panic(unsupported("an IP address written as one number"))
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || ip.Zone() != "" {
		return address{}, false
	}
	bits := ip.BitLen()
	if hasLength {
		bits = prefixLength(mask)
	}
	a := address{netip.PrefixFrom(ip, bits), hasLength}
	return a, a.IsValid()
}

// prefixLength reads 24 or 255.255.255.0; it returns -1 for anything else.
func prefixLength(mask string) int {
	if bits, err := strconv.Atoi(mask); err == nil {
		return bits
	}
	ip, _ := netip.ParseAddr(mask)
	if ones, size := net.IPMask(ip.AsSlice()).Size(); size > 0 {
		return ones
	}
	return -1
}

func (a address) String() string {
	if a.hasLength {
		return a.Prefix.String()
	}
	return a.Addr().String()
}

func (a address) hostBits() int { return a.Addr().BitLen() - a.Bits() }

func (a address) size() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(a.hostBits())) }

// isNetwork reports whether a names a network of several addresses rather than a host in one.
func (a address) isNetwork() bool { return a.hostBits() > 0 && a.Prefix == a.Masked() }

// isHost is the opposite, except that both addresses of a point-to-point link are hosts.
func (a address) isHost() bool { return !a.isNetwork() || a.Addr().Is4() && a.hostBits() == 1 }

func addToAddress(ip netip.Addr, offset *big.Int) (netip.Addr, bool) {
	sum := new(big.Int).SetBytes(ip.AsSlice())
	sum.Add(sum, offset)
	if sum.Sign() < 0 || sum.BitLen() > ip.BitLen() {
		return netip.Addr{}, false
	}
	return netip.AddrFromSlice(sum.FillBytes(ip.AsSlice()))
}

// nth returns an address of the network; a negative index counts from its end.
func (a address) nth(index int64) (netip.Addr, bool) {
	offset := big.NewInt(index)
	if index < 0 {
		offset.Add(offset, a.size())
	}
	ip, ok := addToAddress(a.Masked().Addr(), offset)
	return ip, ok && a.Contains(ip)
}

func ipFilter(isFamily func(netip.Addr) bool) *builtin {
	return define("query", func(c *call) Value {
		answer := func(v Value) Value {
			a, ok := parseAddress(v)
			if !ok || !isFamily(a.Addr()) {
				return false
			}
			return a.query(text(c.argOr(0, "")))
		}
		if items, ok := AsList(c.input); ok {
			return keepItems(mapItems(items, answer), Truthy)
		}
		return answer(c.input)
	})
}

func valueIf(condition bool, v, otherwise Value) Value {
	if condition {
		return v
	}
	return otherwise
}

func (a address) query(query string) Value {
	switch query {
	case "":
		return a.String()
	case "bool":
		return true
	case "address", "ip":
		return valueIf(a.isHost() || a.Addr().Is6(), a.Addr().String(), nil)
	case "host":
		return valueIf(a.isHost(), a.Prefix.String(), nil)
	case "net":
		return valueIf(a.isNetwork(), a.Prefix.String(), nil)
	case "network":
		return a.Masked().Addr().String()
	case "subnet", "network/prefix":
		return a.Masked().String()
	case "cidr":
		return a.Prefix.String()
	case "prefix":
		return int64(a.Bits())
	case "netmask":
		return net.IP(net.CIDRMask(a.Bits(), a.Addr().BitLen())).String()
	case "version":
		return valueIf(a.Addr().Is4(), int64(4), int64(6))
	case "size":
		return integerArithmetic("**", 2, int64(a.hostBits()))
	case "wrap":
		return a.wrapped()
	}
	index, ok := parseInt(query, 10)
	if !ok {
		panic(unsupported("the ipaddr query %q", query))
	}
	if a.hostBits() == 0 {
		return a.String()
	}
	ip, ok := a.nth(index)
	return valueIf(ok, netip.PrefixFrom(ip, a.Bits()).String(), false)
}

func (a address) wrapped() string {
	if a.Addr().Is4() {
		return a.String()
	}
	ip := a.Addr().String()
	return "[" + ip + "]" + a.String()[len(ip):]
}

func ipWrap(c *call) Value {
	wrap := func(v Value) Value {
		if a, ok := parseAddress(v); ok {
			return a.wrapped()
		}
		return v
	}
	if items, ok := AsList(c.input); ok {
		return mapItems(items, wrap)
	}
	return wrap(c.input)
}

func nthHost(c *call) Value {
	a, isAddress := parseAddress(c.input)
	index, isIndex := parseInt(text(c.arg(0)), 10)
	if !isAddress || !isIndex {
		return false
	}
	ip, ok := a.nth(index)
	return valueIf(ok, ip.String(), false)
}

func ipMath(c *call) Value {
	if a, ok := parseAddress(c.input); ok {
		if ip, ok := addToAddress(a.Addr(), big.NewInt(int64(c.integer(0)))); ok {
			return ip.String()
		}
	}
	panic(c.failf("the input or the result is not an IP address"))
}
