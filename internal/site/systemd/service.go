// Package systemd runs a site's server under systemd, as a user of its own, from boot.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

const (
	unitName = "spraycan.service"
	account  = "spraycan"
	// operators is the group that owns a site's environments.
	operators = "spraycan-operators"
)

// Host is a machine to run the service on. Its programs come from PATH.
type Host struct {
	// Root is the directory that holds its /etc, /run and /sys.
	Root       string
	Privileged bool
}

// Local returns this machine.
func Local() Host { return Host{Root: "/", Privileged: os.Geteuid() == 0} }

func (h Host) unitPath() string { return filepath.Join(h.Root, "etc/systemd/system", unitName) }

func (h Host) has(path string) bool {
	_, err := os.Stat(filepath.Join(h.Root, path))
	return err == nil
}

// obstacle says why the host can have no service, and is empty if it can.
func (h Host) obstacle() string {
	switch {
	case !h.has("run/systemd/system"):
		return "this host does not run systemd"
	case !h.Privileged:
		return "only root can set up the service"
	}
	return ""
}

// serveCommand is the shell command that serves the site in the foreground.
func serveCommand(s *site.Site) string {
	binary := s.Binary()
	if s.BinaryDigest() == "" {
		binary = "spraycan"
	}
	return process.Quote(binary) + " serve --site " + process.Quote(s.Dir())
}

// Activate follows an install. It starts the service, unless noStart is set or the host can have none,
// and tells log what is left to do. It reports whether the site is being served.
func (h Host) Activate(ctx context.Context, s *site.Site, noStart bool, log *ui.Log) (serving bool, err error) {
	obstacle := h.obstacle()
	if !noStart && obstacle == "" {
		if err := h.start(ctx, s); err != nil {
			return false, fmt.Errorf("the site is ready, but the service is not running: %w\n"+
				"to serve it without one: %s", err, serveCommand(s))
		}
		log.Printf("the service runs, and starts at boot; members of the group %s can deploy", operators)
		return true, nil
	}
	serving = s.Serving()
	switch {
	case serving && s.Installation().NewBinary:
		log.Printf("the running server has it now; restart that, as %s is new", s.Binary())
	case serving:
		log.Printf("the running server has it now; restart that only for a new port, scheme or spraycan")
	case noStart:
		log.Printf("to serve it, run: %s", serveCommand(s))
	default:
		log.Printf("no service was started, as %s; to serve the site, run this now and after each boot:\n  %s",
			obstacle, serveCommand(s))
	}
	return serving, nil
}

// start sets up the service and returns once it answers. One that runs is restarted only for a new
// binary, port or scheme, as a restart cuts downloads.
func (h Host) start(ctx context.Context, s *site.Site) error {
	unit, err := unitOf(s)
	if err != nil {
		return err
	}
	present, err := h.readOwnUnit(s.Dir())
	if err := errors.Join(err, checkRunnable(s)); err != nil {
		return err
	}
	if err := h.prepare(ctx, s); err != nil {
		return err
	}
	if err := fileio.WriteFileAtomic(h.unitPath(), []byte(unit), 0o644); err != nil {
		return err
	}
	verb := "start"
	if unit != present {
		verb = "restart"
	}
	err = systemctl(ctx, []string{"daemon-reload"}, []string{"enable", unitName}, []string{verb, unitName})
	if err != nil {
		return fmt.Errorf("%w; see `journalctl -u %s`", err, unitName)
	}
	return nil
}

// readOwnUnit returns the host's unit file, if it has one, and fails if that serves another site than dir.
func (h Host) readOwnUnit(dir string) (string, error) {
	present, ours, err := h.readUnit(dir)
	if present != "" && !ours {
		return "", fmt.Errorf("%s serves another site; run `spraycan uninstall` for that one first", h.unitPath())
	}
	return present, err
}

// CheckFree fails if [Host.Activate] would find the service taken by another site than that in dir.
func (h Host) CheckFree(dir string) error {
	if h.obstacle() != "" {
		return nil
	}
	_, err := h.readOwnUnit(dir)
	return err
}

func (h Host) prepare(ctx context.Context, s *site.Site) error {
	owners, err := ensureAccounts(ctx)
	if err != nil {
		return err
	}
	// SELinux lets systemd run nothing that is labelled as data, as all of /var/lib is.
	// Classes appear once a policy is loaded; without one, files have no labels to change.
	if h.has("sys/fs/selinux/class/file") {
		if _, err := run(ctx, "chcon", "-t", "bin_t", s.Binary()); err != nil {
			return err
		}
	}
	return s.Share(owners)
}

func checkRunnable(s *site.Site) error {
	if s.BinaryDigest() == "" {
		return errors.New("no bundle has brought a spraycan that runs on this host")
	}
	dir, err := filepath.EvalSymlinks(s.Dir())
	if err != nil {
		return err
	}
	const othersMayEnter = 0o001
	for ; dir != "/"; dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if info.Mode()&othersMayEnter == 0 {
			return fmt.Errorf("the service's user could not enter %s; run `chmod o+x %s`, or use another directory",
				dir, process.Quote(dir))
		}
	}
	return nil
}

// Remove stops and removes the service of the site in dir, and reports whether there was one.
// The accounts stay, as files that they own may too.
func (h Host) Remove(ctx context.Context, dir string) (bool, error) {
	if _, ours, err := h.readUnit(dir); err != nil || !ours {
		return false, err
	}
	if !h.Privileged {
		return false, errors.New("only root can remove the service; run this with sudo")
	}
	if err := systemctl(ctx, []string{"disable", "--now", unitName}); err != nil {
		return false, err
	}
	if err := os.Remove(h.unitPath()); err != nil {
		return false, err
	}
	return true, systemctl(ctx, []string{"daemon-reload"})
}

// readUnit returns the host's unit file, if it has one, and whether that serves the site in dir.
func (h Host) readUnit(dir string) (unit string, ours bool, err error) {
	data, err := os.ReadFile(h.unitPath())
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	return string(data), strings.Contains(string(data), "\n"+execStart(dir)+"\n"), err
}

// NotifyReady tells systemd that the server answers, if systemd started it.
func NotifyReady() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}

func systemctl(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := run(ctx, "systemctl", args...); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, program string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s",
			program, strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}
