//go:build linux

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const bootLimit = 5 * time.Minute

// Machine is a container that runs systemd. It starts again when it reboots itself.
type Machine struct {
	Name    string
	Address netip.Addr

	gap    *Gap
	rootID int
	dir    string

	mu sync.Mutex
	// running is nil while it is stopped.
	running *container
	unplug  func() error
}

// Start boots a stopped machine, and returns once its systemd has started its units.
func (m *Machine) Start(ctx context.Context) error {
	m.mu.Lock()
	err := m.powerOn()
	c := m.running
	m.mu.Unlock()
	if err == nil {
		err = m.awaitUnits(ctx, c)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("booting machine %s: %w", m.Name, err), m.Stop())
	}
	return nil
}

func (m *Machine) powerOn() error {
	if m.running != nil {
		return nil
	}
	console, err := os.Create(m.consolePath())
	if err != nil {
		return err
	}
	defer console.Close()
	c, err := startContainer(m.dir, m.rootID, unix.CLONE_NEWNET, console)
	if err != nil {
		return err
	}
	m.running = c
	go m.restartAfterReboot(c)
	if err := m.gap.cgroups.place(m.Name, c.pid(), m.rootID); err != nil {
		return err
	}
	m.unplug, err = m.gap.network.plug(m.Name, m.Address, c.pid())
	if err != nil {
		return err
	}
	args := []string{"/sbin/init"}
	if !isCgroupV2() {
		args = append(args, "systemd.unified_cgroup_hierarchy=0", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1")
	}
	return c.run(orders{Hostname: m.Name, Cgroups: m.gap.cgroups.hierarchies, Args: args})
}

func (m *Machine) consolePath() string { return filepath.Join(m.dir, "console") }

func (m *Machine) awaitUnits(ctx context.Context, c *container) error {
	ctx, cancel := context.WithTimeoutCause(ctx, bootLimit, fmt.Errorf("systemd was not ready after %s", bootLimit))
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.ended:
			console, _ := os.ReadFile(m.consolePath()) // it only adds to the message
			return fmt.Errorf("its systemd ended at once: %q", bytes.TrimSpace(console))
		case <-time.After(250 * time.Millisecond):
		}
		state, _ := m.Command(ctx, "systemctl", "is-system-running").Output() // it fails for all states but one
		if slices.Contains([]string{"running", "degraded"}, string(bytes.TrimSpace(state))) {
			return nil
		}
	}
}

// runsSystemd is false while the first process may still have the host's mounts.
func (c *container) runsSystemd() bool {
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", c.pid())) // it is empty once the process has ended
	return len(commandLine) > 0 && !bytes.HasPrefix(commandLine, []byte(initName))
}

// restartAfterReboot waits for the container's end. The kernel reports a reboot as SIGHUP: see reboot(2).
func (m *Machine) restartAfterReboot(c *container) {
	<-c.ended
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running != c {
		return
	}
	err := m.powerOff()
	status := c.command.ProcessState.Sys().(syscall.WaitStatus)
	if err == nil && status.Signal() == unix.SIGHUP && m.powerOn() != nil {
		_ = m.powerOff() // whoever waits for the machine finds it stopped
	}
}

// Stop cuts the machine's power. Its files stay.
func (m *Machine) Stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.powerOff()
}

func (m *Machine) powerOff() error {
	if m.running == nil {
		return nil
	}
	var err error
	if m.unplug != nil {
		err = m.unplug()
	}
	_ = m.running.kill() // that it was killed is no news
	m.running = nil
	m.unplug = nil
	return errors.Join(err, m.gap.cgroups.remove(m.Name))
}

// Remove stops the machine, removes its files, and frees its name and address.
func (m *Machine) Remove() error {
	if err := m.Stop(); err != nil {
		return err
	}
	defer m.gap.forget(m)
	return os.RemoveAll(filepath.Join(m.gap.slot.dir, m.Name))
}

// Command prepares a program that runs as the machine's root, in its root directory. Its environment has nothing
// of the host's, and it has no terminal. When ctx ends, it is killed with its children.
func (m *Machine) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	enter, err := m.nsenterArguments()
	command := exec.CommandContext(ctx, "nsenter", slices.Concat(enter, []string{"--", program}, args)...)
	command.Err = errors.Join(command.Err, err)
	command.Env = []string{searchPath, "HOME=/root", "USER=root", "LOGNAME=root", "LANG=C.UTF-8"}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return unix.Kill(-command.Process.Pid, unix.SIGKILL) }
	command.WaitDelay = 5 * time.Second // a daemon that it leaves may keep its output open
	return command
}

// ShellCommand returns what root types for a shell in the machine.
func (m *Machine) ShellCommand() string {
	enter, _ := m.nsenterArguments() // nsenter refuses what a stopped machine gives
	return "nsenter " + strings.Join(enter, " ") + " su -"
}

func (m *Machine) nsenterArguments() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running == nil || !m.running.runsSystemd() {
		return []string{"--target", "none"}, fmt.Errorf("machine %s is not running", m.Name)
	}
	// In one step, nsenter would show the machine a process that has the host's root, before it changed its user.
	pid := strconv.Itoa(m.running.pid())
	asMachinesRoot := []string{"--target", pid, "--user", "--", "/proc/self/exe"}
	return append(asMachinesRoot, "--target", pid, "-m", "-p", "-n", "-u", "-i", "-C"), nil
}

// WriteFile writes a file in the running machine, and makes its directory.
func (m *Machine) WriteFile(ctx context.Context, name string, content io.Reader, mode fs.FileMode) error {
	const script = `umask 022 && mkdir -p "$1" && rm -f "$2" && umask 077 && cat >"$2" && chmod "$3" "$2"`
	command := m.Command(ctx, "sh", "-c", script, "sh", path.Dir(name), name, fmt.Sprintf("%o", mode.Perm()))
	command.Stdin = content
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("writing %s in machine %s: %w: %s", name, m.Name, err, bytes.TrimSpace(output))
	}
	return nil
}
