// Package flood plays many careless clients of a test's own site, and reads what they cost its server.
package flood

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Site is a server on loopback, with TLS.
type Site struct {
	Address string
	TLS     *tls.Config
}

// LongPath returns a path below /files/ that makes a miss of nearly the greatest length.
func LongPath(number int) string {
	return fmt.Sprintf("/files/example.org/%d/%s", number, strings.Repeat("w", 980))
}

// Client returns one that connects from an address of loopback, such as 127.0.0.2.
func (s Site) Client(from string) *http.Client {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: s.TLS, DialContext: dialer.DialContext}}
}

// Miss asks for a path, and fails unless the site lacks it.
func (s Site) Miss(client *http.Client, path string) error {
	response, err := client.Get("https://" + s.Address + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNotFound {
		return fmt.Errorf("%.60s answered %s", path, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// Misses causes count different long misses, over so many connections at once.
func (s Site) Misses(count, clients int) error {
	var group errgroup.Group
	for first := range clients {
		group.Go(func() error {
			client := s.Client("127.0.0.1")
			defer client.CloseIdleConnections()
			for number := first; number < count; number += clients {
				if err := s.Miss(client, LongPath(number)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Stall has clients ask for a path many times over, so that the kernel's buffers cannot take all
// the answers. Each reads only one byte, to know that the server has begun. The caller calls hangUp.
func (s Site) Stall(path string, clients int) (hangUp func(), err error) {
	requests := strings.Repeat("GET "+path+" HTTP/1.1\r\nHost: site\r\nAccept-Encoding: gzip\r\n\r\n", 200)
	conns := make([]net.Conn, clients)
	var group errgroup.Group
	for i := range conns {
		group.Go(func() error {
			conn, err := tls.DialWithDialer(&net.Dialer{Control: narrow}, "tcp", s.Address, s.TLS)
			if err != nil {
				return err
			}
			conns[i] = conn.NetConn()
			if _, err := io.WriteString(conn, requests); err != nil {
				return err
			}
			_, err = conn.Read(make([]byte, 1))
			return err
		})
	}
	return func() {
		for _, conn := range conns {
			if conn != nil {
				conn.Close()
			}
		}
	}, group.Wait()
}

// narrow gives a socket a small window and small segments, as a slow link has and loopback has not.
func narrow(_, _ string, conn syscall.RawConn) (err error) {
	controlErr := conn.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096),
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400))
	})
	return errors.Join(controlErr, err)
}

// PeakMemory is the most that a process has had resident, in bytes.
func PeakMemory(pid int) (float64, error) {
	kibibytes, err := readField(pid, "status", "VmHWM:")
	return kibibytes * 1024, err
}

// BytesWritten is what a process has sent to storage.
func BytesWritten(pid int) (float64, error) { return readField(pid, "io", "\nwrite_bytes:") }

func readField(pid int, file, name string) (value float64, err error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(data), name)
	_, err = fmt.Sscan(rest, &value)
	return value, err
}
