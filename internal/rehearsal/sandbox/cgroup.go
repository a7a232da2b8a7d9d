//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is a tree of cgroups. Version 2 has one, and version 1 has one for each set of controllers.
type hierarchy struct {
	// Mount is where it is mounted, on the host and in a machine.
	Mount string
	// Options name the controllers of version 1, such as "cpu,cpuacct". They are empty for version 2.
	Options string
	// dir is the cgroup below which new ones are made.
	dir string
}

// cgroups hold the machines of a gap, and limit them together.
type cgroups struct {
	hierarchies []hierarchy
	// release gives back what systemd has lent.
	release func()
}

func isCgroupV2() bool {
	var system unix.Statfs_t
	return unix.Statfs(cgroupRoot, &system) == nil && system.Type == unix.CGROUP2_SUPER_MAGIC
}

func checkCgroups() error {
	if isCgroupV2() {
		return checkCgroupV2()
	}
	_, err := ownHierarchies()
	return err
}

func makeCgroups(s *slot) (*cgroups, error) {
	makeVersion := makeCgroupsV1
	if isCgroupV2() {
		makeVersion = makeCgroupsV2
	}
	c, err := makeVersion(s)
	if err != nil {
		return nil, fmt.Errorf("making cgroups: %w", err)
	}
	return c, nil
}

// limit keeps the machines from taking all of the host's memory or processes.
func limit(dir string) error {
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return err
	}
	memory := strconv.FormatUint(host.Totalram*uint64(host.Unit)/10*9, 10)
	limits := map[string]string{"memory.max": memory, "memory.limit_in_bytes": memory, "pids.max": "16384"}
	for file, value := range limits {
		err := writeControl(dir, file, value)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a hierarchy has only the files of its controllers
			return err
		}
	}
	return nil
}

// place moves a machine's first process into new cgroups that its root owns.
func (c *cgroups) place(name string, pid, rootID int) error {
	for _, h := range c.hierarchies {
		dir := filepath.Join(h.dir, machineCgroup(name))
		if err := h.makeCgroup(dir); err != nil {
			return err
		}
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Chown(path, rootID, rootID))
		})
		if err != nil {
			return err
		}
		if err := writeControl(dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// remove removes the cgroups of a machine that has stopped.
func (c *cgroups) remove(name string) error {
	var errs []error
	for _, h := range c.hierarchies {
		errs = append(errs, removeCgroup(filepath.Join(h.dir, machineCgroup(name))))
	}
	return errors.Join(errs...)
}

// machineCgroup has a prefix so that no machine's name is that of a control file, such as "tasks".
func machineCgroup(name string) string { return "machine-" + name }

func (h hierarchy) makeCgroup(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return err
	}
	if !strings.Contains(h.Options, "cpuset") {
		return nil
	}
	// In version 1 a new cpuset is empty, and so takes no process.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
		if err != nil {
			return err
		}
		if err := writeControl(dir, file, string(inherited)); err != nil {
			return err
		}
	}
	return nil
}

// writeControl writes to a file that the kernel provides.
func writeControl(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// removeCgroup kills what is in a cgroup and below it, and removes them.
func removeCgroup(dir string) error {
	deadline := time.Now().Add(30 * time.Second)
	for {
		err := tryRemoveCgroup(dir)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func tryRemoveCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for _, entry := range entries {
		if entry.IsDir() {
			errs = append(errs, tryRemoveCgroup(filepath.Join(dir, entry.Name())))
		}
	}
	processes, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs")) // if any stay, the removal fails
	for field := range strings.FieldsSeq(string(processes)) {
		if pid, _ := strconv.Atoi(field); pid > 0 {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have ended
		}
	}
	return errors.Join(append(errs, os.Remove(dir))...)
}
