package systemd

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spraycan/spraycan/internal/site"
)

// The comment makes the unit change, and so the service restart, whenever it has to.
const unitTemplate = `# Written by spraycan install, which overwrites it. Use "systemctl edit spraycan" for changes.
# It runs %[1]s on %[2]s, with TLS %[3]t.
[Unit]
Description=spraycan site: files, images and packages for the air gap
After=network.target
RequiresMountsFor=%[4]s
StartLimitIntervalSec=0

[Service]
Type=notify
%[5]s
User=` + account + `
Group=` + account + `
Restart=always
RestartSec=2
LimitNOFILE=65536

ProtectSystem=strict
ReadWritePaths=%[6]s
InaccessiblePaths=%[7]s
CapabilityBoundingSet=%[8]s
AmbientCapabilities=%[8]s
NoNewPrivileges=yes
ProtectHome=read-only
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
LockPersonality=yes
MemoryDenyWriteExecute=yes
RemoveIPC=yes
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`

const firstUnprivilegedPort = 1024

func unitOf(s *site.Site) (string, error) {
	// systemd runs no program with one of these in its path, however it is escaped.
	dir := s.Dir()
	if !utf8.ValidString(dir) || strings.ContainsAny(dir, `"'\*?[`) || strings.ContainsFunc(dir, unicode.IsControl) {
		return "", fmt.Errorf("systemd cannot run a program in %q, for its quotes, wildcards or control characters; "+
			"use another directory", dir)
	}
	capability := ""
	_, port, _ := net.SplitHostPort(s.ListenAddress())
	number, _ := strconv.Atoi(port)
	if number < firstUnprivilegedPort {
		capability = "CAP_NET_BIND_SERVICE"
	}
	writable := words(s.ServiceDir())
	hidden := words("-"+s.EnvironmentsDir(), "-"+s.CAKeyFile()) // With the dash, a path need not exist.
	return fmt.Sprintf(unitTemplate, s.BinaryDigest(), s.ListenAddress(), !s.PlainHTTP(),
		words(dir), execStart(dir), writable, hidden, capability), nil
}

// execStart returns the line that runs the server, by which a unit is also known as a site's own.
// Variables expand in arguments only.
func execStart(dir string) string {
	return "ExecStart=" + words(site.BinaryIn(dir)) + " serve --site " + words(strings.ReplaceAll(dir, "$", "$$"))
}

// words quotes each string as one word of a unit file.
func words(list ...string) string {
	return `"` + strings.ReplaceAll(strings.Join(list, `" "`), "%", "%%") + `"`
}
