//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// initName is the name under which this program is a container's first process.
const initName = "spraycan-container-init"

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// orders tell a container's first process what to become.
type orders struct {
	Hostname string
	// Cgroups are set for a machine, which also gets /sys.
	Cgroups []hierarchy
	Args    []string
	Env     []string
}

// init takes over in a container's first process. It runs on the main thread, which alone has the signal for the
// parent's death, and which must be the one that makes the cgroup namespace and then starts the real program.
func init() {
	if os.Args[0] == initName && os.Getpid() == 1 {
		fmt.Fprintln(os.Stderr, becomeContainer())
		os.Exit(1)
	}
}

// becomeContainer returns only if it fails.
func becomeContainer() error {
	var o orders
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	unix.Umask(0o022)
	steps := []func() error{
		bindRoot,
		mountProc,
		mountDevices,
		func() error { return mountSys(o.Cgroups) },
		switchRoot,
		func() error { return unix.Sethostname([]byte(o.Hostname)) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	err := syscall.Exec(o.Args[0], o.Args, append([]string{searchPath, "container=spraycan"}, o.Env...))
	return fmt.Errorf("starting %s: %w", o.Args[0], err)
}

// bindRoot makes the root a mount point, as pivot_root needs, and enters it.
func bindRoot() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := mount(rootDir, rootDir, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return os.Chdir(rootDir)
}

func mountProc() error { return mount("proc", "proc", "proc", 0, "") }

func mountDevices() error {
	if err := mount("tmpfs", "dev", "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		device := "dev/" + name
		if err := os.WriteFile(device, nil, 0o644); err != nil {
			return err
		}
		if err := unix.Mount("/"+device, device, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("mounting /%s: %w", device, err)
		}
	}
	return errors.Join(
		mount("devpts", "dev/pts", "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=666,mode=620,gid=5"),
		mount("tmpfs", "dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
		os.Symlink("pts/ptmx", "dev/ptmx"),
		os.Symlink("/proc/self/fd", "dev/fd"),
		os.Symlink("fd/0", "dev/stdin"),
		os.Symlink("fd/1", "dev/stdout"),
		os.Symlink("fd/2", "dev/stderr"),
	)
}

func mountSys(hierarchies []hierarchy) error {
	if hierarchies == nil {
		return nil
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("making a cgroup namespace: %w", err)
	}
	// Only the mount is read-only. With a read-only file system, privileged pods could not start.
	if err := errors.Join(mount("sysfs", "sys", "sysfs", 0, ""), makeReadOnly("sys")); err != nil {
		return err
	}
	const top = "." + cgroupRoot
	if hierarchies[0].Mount == cgroupRoot {
		return mount("cgroup2", top, "cgroup2", 0, "")
	}
	errs := []error{mount("tmpfs", top, "tmpfs", 0, "mode=755")}
	for _, h := range hierarchies {
		errs = append(errs, mountHierarchy(h))
	}
	return errors.Join(append(errs, makeReadOnly(top))...)
}

// mountHierarchy mounts one of the hierarchies of a host with cgroup v1.
func mountHierarchy(h hierarchy) error {
	target := "." + h.Mount
	switch {
	case h.Options == "":
		return mount("cgroup2", target, "cgroup2", 0, "")
	case strings.HasPrefix(h.Options, "name="):
		return mount("cgroup", target, "cgroup", 0, "none,"+h.Options)
	}
	errs := []error{mount("cgroup", target, "cgroup", 0, h.Options)}
	dir, name := filepath.Split(target)
	for controller := range strings.SplitSeq(h.Options, ",") {
		if controller != name {
			errs = append(errs, os.Symlink(name, dir+controller))
		}
	}
	return errors.Join(errs...)
}

// switchRoot makes the working directory the root, and drops all of the host's mounts. See pivot_root(2).
func switchRoot() error {
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmounting the host's root: %w", err)
	}
	// The kubelet's volumes need shared mounts.
	return errors.Join(os.Chdir("/"), unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
}

func mount(source, target, fileSystem string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, fileSystem, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

func makeReadOnly(target string) error {
	return mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
}
