//go:build linux

package sandbox

import (
	"errors"
	"net"
	"regexp"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const dnsPort = 53

// denyNames answers that no name exists, until the socket is closed.
func denyNames(socket *net.UDPConn) {
	buffer := make([]byte, 1500)
	for {
		length, from, err := socket.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var message dnsmessage.Message
		if err != nil || message.Unpack(buffer[:length]) != nil {
			continue
		}
		message.Response = true
		message.RecursionAvailable = true
		message.RCode = dnsmessage.RCodeNameError
		if answer, err := message.Pack(); err == nil {
			_, _ = socket.WriteToUDPAddrPort(answer, from) // there may be no route to a pod
		}
	}
}

var dottedName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)+$`)

// outsideName returns the host whose address a query asks for. It is empty for other queries, such as CoreDNS's
// probes, and for names that no outside host has.
func outsideName(query []byte) string {
	var parser dnsmessage.Parser
	if _, err := parser.Start(query); err != nil {
		return ""
	}
	question, err := parser.Question()
	if err != nil || question.Type != dnsmessage.TypeA && question.Type != dnsmessage.TypeAAAA {
		return ""
	}
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	if !dottedName.MatchString(name) || strings.HasSuffix(name, ".cluster.local") {
		return ""
	}
	return name
}
