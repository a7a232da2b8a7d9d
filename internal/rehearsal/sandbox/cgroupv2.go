//go:build linux

package sandbox

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func hostRunsSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

func checkCgroupV2() error {
	// systemd switches a controller on when a unit asks for it. Nothing else here changes the host's top cgroup.
	list := filepath.Join(cgroupRoot, "cgroup.subtree_control")
	if hostRunsSystemd() {
		list = filepath.Join(cgroupRoot, "cgroup.controllers")
	}
	available, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	for _, needed := range []string{"cpu", "cpuset", "memory", "pids"} {
		if !slices.Contains(strings.Fields(string(available)), needed) {
			return fmt.Errorf("nodes need the cgroup controller %s, which %s lacks: switch it on", needed, list)
		}
	}
	return nil
}

// makeCgroupsV2 cannot work below this process's own cgroup, as one that has processes passes no controller on.
func makeCgroupsV2(s *slot) (*cgroups, error) {
	c := &cgroups{release: func() {}}
	h := hierarchy{Mount: cgroupRoot, dir: cgroupRoot}
	if hostRunsSystemd() {
		dir, release, err := borrowScope(s)
		if err != nil {
			return nil, err
		}
		h.dir = dir
		c.release = release
	}
	h.dir = filepath.Join(h.dir, s.name())
	c.hierarchies = []hierarchy{h}
	if err := makeParent(s, h); err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func makeParent(s *slot, h hierarchy) error {
	if err := s.remember(h.dir); err != nil {
		return err
	}
	if err := h.makeCgroup(h.dir); err != nil {
		return err
	}
	if err := limit(h.dir); err != nil {
		return err
	}
	return passControllersOn(h.dir)
}

// borrowScope has systemd delegate a cgroup. A small process holds it, and ends with this one. systemd then
// removes the cgroup, with all below it.
func borrowScope(s *slot) (dir string, release func(), err error) {
	unit := s.name() + "-" + rand.Text()[:8] // systemd may not have removed the slot's last scope yet
	holder := exec.Command("systemd-run", "--quiet", "--scope", "--collect", "--unit="+unit,
		"--property=Delegate=yes", "--property=TasksMax=infinity", // the default can be below a cluster's threads
		"sh", "-c", `for line in $(cat /proc/self/cgroup); do :; done; echo "$line"; read -r end`)
	holder.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var complaint bytes.Buffer
	holder.Stderr = &complaint
	hold, err := holder.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := holder.Start(); err != nil {
		return "", nil, err
	}
	release = func() {
		hold.Close()
		_ = holder.Wait() // `read` fails at the end of its input
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		release()
		return "", nil, fmt.Errorf("systemd-run made no scope: %s", bytes.TrimSpace(complaint.Bytes()))
	}
	dir = filepath.Join(cgroupRoot, strings.TrimPrefix(strings.TrimSpace(line), "0::"))
	if err := vacate(dir, holder.Process.Pid); err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

// vacate moves a cgroup's only process one level down, so that the cgroup can pass its controllers on.
func vacate(dir string, pid int) error {
	leaf := filepath.Join(dir, "holder")
	if err := os.Mkdir(leaf, 0o755); err != nil {
		return err
	}
	if err := writeControl(leaf, "cgroup.procs", strconv.Itoa(pid)); err != nil {
		return err
	}
	return passControllersOn(dir)
}

func passControllersOn(dir string) error {
	available, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	return writeControl(dir, "cgroup.subtree_control", "+"+strings.Join(strings.Fields(string(available)), " +"))
}
