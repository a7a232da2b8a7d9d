package fetch

import (
	"context"
	"net"
)

// DialWith replaces the network, so that a test's clock may be a fake one.
func (c *Client) DialWith(dial func() net.Conn) {
	c.network.plain.DialContext = func(context.Context, string, string) (net.Conn, error) { return dial(), nil }
}
