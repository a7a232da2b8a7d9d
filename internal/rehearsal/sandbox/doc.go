// Package sandbox runs machines that cannot change the host, on a network with no way out. It works only on Linux.
//
// A machine is a root file system whose systemd is the first process of new user, mount, PID, UTS, IPC, cgroup and
// network namespaces. Its root is an unprivileged user of the host, so the kernel itself refuses it the host's
// sysctls, modules, devices and clock. Its only link ends at a bridge in another new namespace, which has no
// other link. The machines die with the process that started them.
//
// Start with Open and Gap.Boot. A program that imports this package can also be a machine's first process: see init.
package sandbox
