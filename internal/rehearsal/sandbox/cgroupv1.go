//go:build linux

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// makeCgroupsV1 works below this process's own cgroups, so that their limits still hold.
func makeCgroupsV1(s *slot) (*cgroups, error) {
	hierarchies, err := ownHierarchies()
	if err != nil {
		return nil, err
	}
	c := &cgroups{release: func() {}}
	for _, h := range hierarchies {
		h.dir = filepath.Join(h.dir, s.name())
		if err := s.remember(h.dir); err != nil {
			return nil, err
		}
		if err := h.makeCgroup(h.dir); err != nil {
			return nil, err
		}
		if err := limit(h.dir); err != nil {
			return nil, err
		}
		c.hierarchies = append(c.hierarchies, h)
	}
	return c, nil
}

func ownHierarchies() ([]hierarchy, error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	return findHierarchies(string(memberships), string(mounts))
}

// findHierarchies returns the mounted hierarchies, each with a process's own cgroup. See cgroups(7) and proc(5).
func findHierarchies(memberships, mounts string) ([]hierarchy, error) {
	var found []hierarchy
	var controllers []string
	for line := range strings.Lines(memberships) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		options, cgroup, _ := strings.Cut(rest, ":")
		if h, ok := findMount(mounts, options, cgroup); ok {
			found = append(found, h)
			controllers = append(controllers, strings.Split(options, ",")...)
		}
	}
	for needed := range strings.FieldsSeq("name=systemd cpu cpuacct cpuset devices freezer memory pids") {
		if !slices.Contains(controllers, needed) {
			return nil, fmt.Errorf("nodes need the cgroup %s, which is not mounted below %s: "+
				"mount it, or boot this host with cgroup v2", needed, cgroupRoot)
		}
	}
	return found, nil
}

func findMount(mounts, options, cgroup string) (hierarchy, bool) {
	controller, _, _ := strings.Cut(options, ",")
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount := strings.Fields(before)
		system := strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 || filepath.Dir(mount[4]) != cgroupRoot {
			continue
		}
		matches := system[0] == "cgroup" && slices.Contains(strings.Split(system[2], ","), controller)
		if options == "" {
			matches = system[0] == "cgroup2"
		}
		below, err := filepath.Rel(mount[3], cgroup)
		if matches && err == nil && filepath.IsLocal(below) {
			return hierarchy{Mount: mount[4], Options: options, dir: filepath.Join(mount[4], below)}, true
		}
	}
	return hierarchy{}, false
}
