//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// Check says why this host cannot run machines. It changes nothing.
func Check() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can start containers with users of their own: run this with sudo")
	}
	return errors.Join(checkPrivileges(), checkUserNamespaces(), checkBridgeFilter(), checkNsenter(), checkCgroups())
}

func checkPrivileges() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return fmt.Errorf("reading root's capabilities: %w", err)
	}
	idMap, err := os.ReadFile("/proc/self/uid_map")
	if err != nil {
		return fmt.Errorf("this kernel has no user namespaces: %w", err)
	}
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_RAW
	hasAllUsers := strings.Join(strings.Fields(string(idMap)), " ") == "0 0 4294967295"
	if sets[0].Effective&needed != needed || !hasAllUsers {
		return errors.New("root is restricted here, as in a container: run this on the host, or in a virtual machine")
	}
	return nil
}

func checkUserNamespaces() error {
	limit, _ := os.ReadFile("/proc/sys/user/max_user_namespaces") // checkPrivileges reports a kernel without them
	if strings.TrimSpace(string(limit)) == "0" {
		return errors.New("user namespaces are switched off: run `sysctl user.max_user_namespaces=1000`")
	}
	return nil
}

// checkBridgeFilter looks for the one module that the kernel does not load when a machine needs it.
func checkBridgeFilter() error {
	if _, err := os.Stat("/proc/sys/net/bridge"); err != nil {
		return errors.New("pods need the kernel module br_netfilter, which a container cannot load: " +
			"run `modprobe br_netfilter`")
	}
	return nil
}

func checkNsenter() error {
	if _, err := exec.LookPath("nsenter"); err != nil {
		return errors.New("nsenter is not on PATH: install util-linux")
	}
	return nil
}

// checkFileSystem refuses a directory on which a node's programs, sudo or containerd's overlays cannot work.
func checkFileSystem(dir string) error {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	const cure = "so containers cannot run from it: use a directory on another disk"
	switch {
	case system.Flags&(unix.ST_NOEXEC|unix.ST_NOSUID) != 0:
		return fmt.Errorf("%s is mounted with noexec or nosuid, %s", dir, cure)
	case system.Type == unix.OVERLAYFS_SUPER_MAGIC || system.Type == unix.NFS_SUPER_MAGIC:
		return fmt.Errorf("%s is on overlayfs or NFS, %s", dir, cure)
	}
	return nil
}
