package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// airGap is a network namespace with only loopback, and an empty /run.
type airGap struct {
	*harness.User
	pid string
}

// holdNamespaces runs a script in a mount namespace of its own, and in any other that a flag of
// unshare names. It returns the ID of a process that stays there until the test ends.
func holdNamespaces(u *harness.User, script, argument string, flags ...string) string {
	need.Root(u.T)
	holder := u.Command(need.Tool(u.T, "unshare"), append(flags, "--mount", "sh", "-ec", script+"; echo; exec cat", argument)...)
	_, err := holder.StdinPipe()
	require.NoError(u.T, err)
	out, err := holder.StdoutPipe()
	require.NoError(u.T, err)
	u.Start(holder, "unshare.log")
	_, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(u.T, err)
	return strconv.Itoa(holder.Process.Pid)
}

func newAirGap(u *harness.User) *airGap {
	need.Tool(u.T, "ip")
	const script = `ip link set lo up; mount --bind "$0" /etc/resolv.conf; mount -t tmpfs tmpfs /run`
	return &airGap{u, holdNamespaces(u, script, u.Write("resolv.conf", "nameserver 127.0.0.1\n"), "--net")}
}

// command has no proxy, which would hide an attempt to leave. The user's commands outside the gap keep theirs.
func (g *airGap) command(args ...string) *exec.Cmd {
	command := g.Command("nsenter", append([]string{"--target", g.pid, "--net", "--mount", "env", "--chdir", g.Dir}, args...)...)
	command.Env = append(command.Env, "http_proxy=", "https_proxy=", "HTTP_PROXY=", "HTTPS_PROXY=")
	return command
}

func (g *airGap) start(args ...string) { g.Start(g.command(args...), filepath.Base(args[0])+".log") }

func (g *airGap) expect(code int, args ...string) harness.Result {
	g.T.Helper()
	result := g.Exec(g.command(args...))
	require.Equal(g.T, code, result.Code, "%s\n%s%s", args, result.Stdout, result.Stderr)
	return result
}

func (g *airGap) await(args ...string) {
	g.T.Helper()
	require.Eventually(g.T, func() bool { return g.command(args...).Run() == nil }, patience, 200*time.Millisecond, "%s", args)
}

// attemptsToLeave counts name lookups, and packets for which there was no route.
func (g *airGap) attemptsToLeave() (attempts int) {
	table, err := os.ReadFile("/proc/" + g.pid + "/net/snmp")
	require.NoError(g.T, err)
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(table)), "\n"), 2) {
		for i, counter := range strings.Fields(pair[0]) {
			if counter == "OutNoRoutes" || counter == "OutDatagrams" {
				n, err := strconv.Atoi(strings.Fields(pair[1])[i])
				require.NoError(g.T, err)
				attempts += n
			}
		}
	}
	return attempts
}
