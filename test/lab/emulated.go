package main

import (
	"os/exec"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"
)

// emulatedInventory holds only what slowness needs. The machine gets none of the settings for containers.
const emulatedInventory = `
kube_kubeadm_controller_extra_args: {leader-elect: "false"}
kube_controller_node_monitor_grace_period: 5m
kube_scheduler_leader_elect_extra_opts: {leaderElect: false}
kubeadm_init_timeout: 900s
kubeadm_join_timeout: 600s
control_plane_health_retries: 200
# CoreDNS can start after kubespray has put CoreDNS itself into /etc/resolv.conf, and then loops.
kube_resolv_conf: /etc/resolv.conf.original
`

// emulated has one host, which its scenario turns into a virtual machine and deploys.
var emulated = &cluster{
	name: "emulated", release: "v2.31.0", kubernetes: newerKubernetes, hosts: []host{controlPlane()},
	inventory: emulatedInventory,
	beforeBuild: func(l *lab) {
		for _, program := range []string{qemu, "mkfs.ext4"} {
			_, err := exec.LookPath(program)
			l.must(err)
		}
	},
	deploy: func(*lab) {},
}

// ownKernel shows what containers cannot, the cheapest first. Without KVM, the last two steps take an hour each.
func ownKernel(l *lab) {
	vm := l.replaceWithVirtualMachine(l.machine("cp1"))
	vm.bootToRehearse()
	vm.testSandbox()
	vm.rehearseDownloads()
	vm.boot(nil)
	vm.deployWithIPVS()
}

// bootToRehearse boots with a cached root, as the machine has no way to a mirror.
func (vm *virtualMachine) bootToRehearse() {
	l := vm.lab
	compile := exec.CommandContext(l.ctx, "go", "test", "-c", "-o", l.path("sandbox.test"),
		"github.com/spraycan/spraycan/internal/rehearsal/sandbox")
	l.output(compile.String(), compile)
	root := l.containerRoot()
	files := map[string]string{"base.tar": l.baseRoot(), "sandbox/root.tar": root}
	files["cache/roots/"+filepath.Base(root)] = root
	for _, name := range []string{"sandbox.test", "spraycan", clusterBundle, publicKey, inventoryDir} {
		files[name] = l.path(name)
	}
	vm.boot(files)
	require.Equal(l, "cgroup2fs", vm.sh("stat --file-system --format=%T /sys/fs/cgroup"))
	vm.sh("modprobe br_netfilter")
}

func (vm *virtualMachine) testSandbox() {
	began := time.Now()
	const permit = "SPRAYCAN_TEST_ALL=1 SPRAYCAN_TEST_ROOT=1 SPRAYCAN_TEST_DOWNLOADS=/root TMPDIR=/var/tmp "
	require.Contains(vm.lab, vm.sh(permit+"./sandbox.test -test.v"), "--- PASS: TestMachines ")
	vm.checkNoCgroupIsLeft()
	vm.lab.held("the sandbox's tests pass on cgroup v2 in %s, and leave no cgroup", since(began))
}

func (vm *virtualMachine) rehearseDownloads() {
	began := time.Now()
	verdict := vm.sh("./spraycan rehearse " + clusterBundle + " -i " + inventoryDir + " --pub " + publicKey +
		" --image base.tar --cache cache --until downloads")
	require.Contains(vm.lab, verdict, "passed as far as the downloads")
	vm.checkNoCgroupIsLeft()
	vm.lab.held("rehearse --until downloads passes on cgroup v2 in %s, and leaves no cgroup", since(began))
}

func (vm *virtualMachine) checkNoCgroupIsLeft() {
	vm.lab.eventually(time.Minute, func() { require.Empty(vm.lab, vm.sh("find /sys/fs/cgroup -name 'spraycan-*'")) })
}

func (vm *virtualMachine) deployWithIPVS() {
	l := vm.lab
	began := time.Now()
	l.installSite()
	l.site.copyInventory()
	l.site.sh("rm " + inventoryDir + "/host_vars/cp1/containers.yml")
	l.spraycan("env", "create", environment, "-i", inventoryDir)
	l.spraycan("deploy", environment)
	l.held("deploy ends well in %s, at a load of %s", since(began), loadAverage())
	// smoke then looks up a name through this service.
	l.eventually(10*time.Minute, func() {
		require.Regexp(l, `UDP +10\.233\.0\.3:53 .*\n +-> 10\.233\.`, vm.sh("ipvsadm --list --numeric"))
	})
	l.held("IPVS leads the cluster's DNS service to its pod")
}
