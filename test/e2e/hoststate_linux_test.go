package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// hostState is what no test may change on this machine. Those that mount or make links do so in namespaces.
type hostState struct {
	Sysctls    map[string]string
	Mounts     []string
	Interfaces []string
}

func readHostState(t *testing.T) hostState {
	state := hostState{Sysctls: map[string]string{}}
	err := filepath.WalkDir("/proc/sys", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		// Counters cannot be written, but for the last PID.
		if err == nil && info.Mode()&0o600 == 0o600 && entry.Name() != "ns_last_pid" {
			state.Sysctls[path] = readOrEmpty(path)
		}
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, state.Sysctls["/proc/sys/net/ipv4/ip_forward"])
	state.Mounts = strings.Split(readOrEmpty("/proc/self/mountinfo"), "\n")
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, link := range interfaces {
		addresses, err := link.Addrs()
		require.NoError(t, err)
		state.Interfaces = append(state.Interfaces, fmt.Sprint(link, addresses))
	}
	return state
}

// readOrEmpty is for the kernel's files, which may go at any time.
func readOrEmpty(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// footprint is what one run has on this machine. Other runs make and remove their cgroups meanwhile, and reuse
// names, so each cgroup is known by its inode and each process by its start.
type footprint struct {
	inodes map[string]uint64
	starts map[int]string
	// contained has the command and the user IDs of each process in a container.
	contained []string
}

// takeFootprint finds the descendants of a process, and their cgroups that are not the test's.
func takeFootprint(pid int) footprint {
	f := footprint{inodes: map[string]uint64{}, starts: map[int]string{}}
	ownNamespace, _ := os.Readlink("/proc/self/ns/pid")
	ownCgroups := cgroupsOf(os.Getpid())
	for _, child := range descendants(pid) {
		start := startOf(child)
		namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", child))
		identity := statusLines.FindAllString(readOrEmpty(fmt.Sprintf("/proc/%d/status", child)), -1)
		if start == "" || namespace == "" || identity == nil {
			continue
		}
		f.starts[child] = start
		if namespace != ownNamespace {
			f.contained = append(f.contained, strings.Join(strings.Fields(strings.Join(identity, " ")), " "))
		}
		for _, dir := range cgroupsOf(child) {
			// systemd keeps its slices.
			if !slices.Contains(ownCgroups, dir) && !strings.HasSuffix(dir, ".slice") {
				f.addCgroup(dir)
			}
		}
	}
	return f
}

var statusLines = regexp.MustCompile(`(?m)^(Name|Uid|Gid):.*$`)

func (f footprint) addCgroup(path string) {
	if inode := inodeOf(path); inode != 0 {
		f.inodes[path] = inode
	}
}

// processesLeft lists the processes that still run.
func (f footprint) processesLeft() (left []int) {
	for pid, start := range f.starts {
		if startOf(pid) == start {
			left = append(left, pid)
		}
	}
	return left
}

// cgroupsLeft lists the cgroups that still exist. The kernel does not give their inodes out again.
func (f footprint) cgroupsLeft() (left []string) {
	for path, inode := range f.inodes {
		if inodeOf(path) == inode {
			left = append(left, path)
		}
	}
	return left
}

func inodeOf(path string) uint64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // What is gone has none.
	return stat.Ino
}

// statFields returns a process's fields from its state on, or nothing if it has ended. See proc_pid_stat(5).
func statFields(pid int) []string {
	stat := readOrEmpty(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) == 0 || fields[0] == "Z" {
		return nil
	}
	return fields
}

func startOf(pid int) string {
	if fields := statFields(pid); fields != nil {
		return fields[19]
	}
	return ""
}

func descendants(pid int) []int {
	children := map[string][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		other, _ := strconv.Atoi(entry.Name())
		if fields := statFields(other); fields != nil {
			children[fields[1]] = append(children[fields[1]], other)
		}
	}
	found := []int{pid}
	for i := 0; i < len(found); i++ {
		found = append(found, children[strconv.Itoa(found[i])]...)
	}
	return found[1:]
}

// cgroupsOf returns the directories of a process's cgroups, and of all above them.
func cgroupsOf(pid int) (dirs []string) {
	const top = "/sys/fs/cgroup"
	for line := range strings.Lines(readOrEmpty(fmt.Sprintf("/proc/%d/cgroup", pid))) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		tree := filepath.Join(top, strings.TrimPrefix(fields[1], "name="))
		if fields[1] == "" && inodeOf(top+"/unified") != 0 {
			tree = top + "/unified"
		}
		for dir := filepath.Join(tree, fields[2]); len(dir) > len(tree); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
