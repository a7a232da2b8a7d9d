package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// atTerminal runs a program on a terminal, types a line at each prompt, and returns all that it shows.
func atTerminal(u *harness.User, code int, lines []string, program string, args ...string) string {
	u.T.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(u.T, err)
	defer screen.Close()
	require.NoError(u.T, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(u.T, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(u.T, err)
	command := u.Command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(u.T, command.Start())
	terminal.Close()
	var shown strings.Builder
	for {
		if _, err := io.CopyN(&shown, screen, 1); err != nil {
			break
		}
		if len(lines) > 0 && strings.HasSuffix(shown.String(), ": ") {
			_, _ = screen.WriteString(lines[0] + "\r")
			lines = lines[1:]
		}
	}
	_ = command.Wait()
	require.Equal(u.T, code, command.ProcessState.ExitCode(), shown.String())
	settings, err := unix.IoctlGetTermios(int(screen.Fd()), unix.TCGETS)
	require.NoError(u.T, err)
	require.NotZero(u.T, settings.Lflag&unix.ECHO, "the terminal's echo is left off")
	return shown.String()
}

func TestAKeyWithAPassphrase(t *testing.T) {
	t.Parallel()
	const secret = "cörrect horse"
	age, p := need.Tool(t, "age"), newProject(t)
	assert.Contains(t, p.Fail(2, "keygen", "--passphrase"), "set $SPRAYCAN_PASSPHRASE")
	assert.Contains(t, atTerminal(p.User, 2, []string{secret, "another"}, p.Binary, "keygen", "--passphrase"), "differ")
	assert.Contains(t, atTerminal(p.User, 2, []string{"\x03"}, p.Binary, "keygen", "--passphrase"), "none was typed")
	assert.NotContains(t, atTerminal(p.User, 0, []string{secret, secret}, p.Binary, "keygen", "--passphrase"), "horse")
	assert.NotContains(t, p.Read("spraycan.key"), "PRIVATE")
	atTerminal(p.User, 0, []string{secret}, age, "--decrypt", "-o", "plain.key", "spraycan.key")

	p.up.AddFile("https://example.org/a", []byte("a"))
	p.spec("extra: {files: [{url: 'https://example.org/a'}]}")
	p.Key = p.Write("windows.key", "\ufeff"+strings.ReplaceAll(p.Read("spraycan.key"), "\n", "\r\n"))
	assert.Contains(t, p.failBuild(2), "has a passphrase, and there is no terminal to ask on")
	p.Env = append(p.Env, "SPRAYCAN_PASSPHRASE=wrong horse")
	refusal := p.failBuild(2)
	assert.Contains(t, refusal, "the passphrase in $SPRAYCAN_PASSPHRASE does not open")
	assert.NotContains(t, refusal, "horse")
	assert.Empty(t, p.up.TakeRequests())

	p.Env = append(p.Env, "SPRAYCAN_PASSPHRASE="+secret+"\r\n", "SPRAYCAN_NEW_PASSPHRASE=next horse")
	p.build("a.tar")
	p.Run("build", "--key", "plain.key", "-o", "b.tar")
	assert.Equal(t, p.sum("a.tar"), p.sum("b.tar"))

	original := p.Read("plain.key")
	require.NoError(t, os.Symlink("plain.key", p.Path("link.key")))
	p.Run("keygen", "passphrase", "link.key")
	assert.NotContains(t, p.Read("plain.key"), "PRIVATE")
	p.Env = append(p.Env, "SPRAYCAN_PASSPHRASE=")
	atTerminal(p.User, 0, []string{"next horse"}, p.Binary, "keygen", "passphrase", "plain.key", "--remove")
	assert.Equal(t, original, p.Read("plain.key"))
}
