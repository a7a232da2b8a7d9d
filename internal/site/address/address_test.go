package address

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAddresses(t *testing.T) {
	for given, want := range map[string]string{
		"10.0.0.5": "10.0.0.5:8443", "fd00::5": "[fd00::5]:8443", "[fd00::5]": "[fd00::5]:8443", " Host.Example.:080": "host.example:80",
		":8443": "", "0.0.0.0:1": "", "https://a": "", "a:0": "", "a:65536": "", "10.0.0.256": "", "a b": "", "a\nb": "", "fe80::1%eth0": "",
	} {
		got, err := parseAddress(given)
		assert.Equal(t, want, got, given)
		assert.Equal(t, want == "", err != nil, given)
	}
	var ips []netip.Addr
	for _, ip := range []string{"127.0.0.1", "fe80::1", "fd00::5", "10.0.0.5"} {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	assert.Equal(t, []string{"10.0.0.5:8443", "[fd00::5]:8443", "gap:8443"}, defaultAddresses("gap", ips))
	assert.Equal(t, []string{"127.0.0.1:8443"}, defaultAddresses("not_a_name", nil))
}

func TestAnAcceptedAddressIsAURLsHostAndReadsAsItself(t *testing.T) {
	hosts := rapid.SampledFrom([]string{"a", "Site.Example", "10.0.0.5", "FD00::5", "[fd00::5]", "::ffff:10.0.0.5"})
	pieces := rapid.SampledFrom([]string{"", ":80", ":080", ":", ".", " ", "-", "[", "]", "%", "@", "1"})
	rapid.Check(t, func(t *rapid.T) {
		address, err := parseAddress(hosts.Draw(t, "host") + strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "pieces"), ""))
		if err != nil {
			t.Skip(err)
		}
		parsed, err := url.Parse("https://" + address)
		require.NoError(t, err)
		again, err := parseAddress(parsed.Host)
		require.NoError(t, err)
		require.Equal(t, address, again)
	})
}
