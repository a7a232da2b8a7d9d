//go:build linux

package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHierarchiesOfCgroupV1(t *testing.T) {
	const memberships = "7:rdma:/\n6:cpu,cpuacct:/user.slice\n5:cpuset,devices,freezer,pids:/\n" +
		"4:memory:/jobs/one\n1:name=systemd:/a:b.scope\n0::/\n"
	const mounts = `30 25 0:26 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro,mode=755
31 30 0:27 / /sys/fs/cgroup/unified rw shared:10 - cgroup2 cgroup2 rw
32 30 0:28 / /sys/fs/cgroup/systemd rw shared:11 - cgroup cgroup rw,xattr,name=systemd
33 30 0:29 / /sys/fs/cgroup/rest rw - cgroup cgroup rw,cpuset,devices,freezer,pids
34 30 0:30 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
35 30 0:31 /jobs /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
`
	found, err := findHierarchies(memberships, mounts)
	require.NoError(t, err)
	var dirs []string
	for _, h := range found {
		dirs = append(dirs, strings.TrimPrefix(h.dir, cgroupRoot+"/"))
	}
	assert.Equal(t, []string{"cpu,cpuacct/user.slice", "rest", "memory/one", "systemd/a:b.scope", "unified"}, dirs)

	_, err = findHierarchies(strings.Replace(memberships, "4:memory", "4:misc", 1), mounts)
	assert.ErrorContains(t, err, "nodes need the cgroup memory")
}
