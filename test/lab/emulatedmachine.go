package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

const qemu = "qemu-system-x86_64"

//go:embed emulated.sh
var guestScript string

// virtualMachine has its own kernel, with cgroup v2 and modules. It takes a container's place in the gap.
type virtualMachine struct {
	lab *lab
	// container is now only a bridge between the gap and the machine.
	container *machine
	// hardwareAddress was the container's, which the others remember.
	hardwareAddress string
	stop            func()
}

// replaceWithVirtualMachine takes a container's addresses away, for a machine that is yet to be booted.
func (l *lab) replaceWithVirtualMachine(container *machine) *virtualMachine {
	vm := &virtualMachine{lab: l, container: container, stop: func() {}}
	vm.hardwareAddress = container.sh("cat /sys/class/net/eth0/address")
	container.sh(`ip address flush dev eth0
ip link set eth0 address 02:00:00:00:00:01
ip link add bridge0 up type bridge
ip link set eth0 master bridge0`)
	l.Cleanup(func() { vm.stop() })
	return vm
}

// guestRoot returns the tar of a container's root with a kernel.
func (l *lab) guestRoot() string {
	root := l.containerRoot()
	dir := l.once(keyed("guest", guestScript, filepath.Base(root)), func(dir string) {
		base, err := os.Open(root)
		l.must(err)
		defer base.Close()
		guest, err := os.Create(dir + "/root.tar")
		l.must(err)
		defer guest.Close()
		l.must(sandbox.Prepare(l.ctx, filepath.Join(l.state, "machines"), base, guestScript, nil, guest, l.log))
	})
	return dir + "/root.tar"
}

// boot starts the machine from a new disk. Root's home there has a copy of each of this host's files, by its key.
func (vm *virtualMachine) boot(files map[string]string) {
	l := vm.lab
	began := time.Now()
	vm.stop()
	vm.makeDisk(files)
	// Only the network is the container's.
	enter := vm.container.Command(l.ctx, "true").Args
	pid := enter[slices.Index(enter, "--target")+1]
	command := l.command("nsenter", append([]string{"--target", pid, "--net", qemu}, vm.qemuArguments()...)...)
	command.Stdout = l.log
	command.Stderr = l.log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	l.must(command.Start())
	vm.stop = func() {
		_ = command.Process.Kill() // Its disk is not used again.
		_ = command.Wait()
	}
	l.eventually(time.Minute, func() { vm.container.sh("ip link set tap0 up master bridge0") })
	l.eventually(15*time.Minute, func() { vm.sh("systemctl is-system-running --wait") })
	l.held("a virtual machine is up in %s, with Linux %s", since(began), vm.sh("uname -r"))
}

func (vm *virtualMachine) makeDisk(files map[string]string) {
	l := vm.lab
	name := vm.container.Name
	address := vm.container.Address
	l.must(os.Mkdir(l.path("guest"), 0o755))
	l.run("tar", "--extract", "--numeric-owner", "--file", l.guestRoot(), "--directory=guest")
	const network = "[Match]\nName=eth0\n[Network]\nAddress=%s/%d\nGateway=%s\nLinkLocalAddressing=no\n"
	for path, content := range map[string]string{
		"etc/hostname":                     name + "\n",
		"etc/hosts":                        fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s %s\n", address, name),
		"etc/resolv.conf":                  "nameserver " + sandbox.Gateway.String() + "\n",
		"etc/resolv.conf.original":         "nameserver " + sandbox.Gateway.String() + "\n",
		"etc/systemd/network/eth0.network": fmt.Sprintf(network, address, sandbox.Network.Bits(), sandbox.Gateway),
		"root/.ssh/authorized_keys":        string(l.read(l.sshKey() + ".pub")),
	} {
		l.write(l.path("guest", path), content)
	}
	for to, from := range files {
		to = l.path("guest/root", to)
		l.must(os.MkdirAll(filepath.Dir(to), 0o755))
		l.run("cp", "--recursive", from, to)
	}
	l.run("sh", "-ec", `cp guest/boot/vmlinuz-* vmlinuz; cp guest/boot/initrd.img-* initrd; rm -f disk
mkfs.ext4 -q -E lazy_itable_init=0 -d guest disk 40G; rm -r guest`)
}

func (vm *virtualMachine) qemuArguments() []string {
	// Emulated vector instructions and five-level paging cost more than they give.
	processor := "-accel tcg,thread=multi,tb-size=2048 -cpu Nehalem"
	if kvmWorks() {
		processor = "-accel kvm -cpu host"
	}
	// With fixed addresses, code that QEMU has translated for one process serves the next.
	const kernel = "root=/dev/vda rw quiet systemd.show_status=yes console=ttyS0 net.ifnames=0 " +
		"norandmaps nokaslr mitigations=off init_on_alloc=0 audit=0 nowatchdog"
	devices := " -machine q35 -smp 2 -m 6G -nodefaults -display none -serial stdio -kernel vmlinuz -initrd initrd" +
		" -device virtio-rng-pci -drive if=virtio,cache=unsafe,format=raw,file=disk" +
		" -netdev tap,id=link,ifname=tap0,script=no,downscript=no" +
		" -device virtio-net-pci,netdev=link,romfile=,mac=" + vm.hardwareAddress
	return append(strings.Fields(processor+devices), "-append", kernel)
}

// kvmWorks also asks the processor, as /dev/kvm can exist on a host that cannot run a guest.
func kvmWorks() bool {
	processors, _ := os.ReadFile("/proc/cpuinfo")
	return regexp.MustCompile(`\b(vmx|svm)\b`).Match(processors) && unix.Access("/dev/kvm", unix.W_OK) == nil
}

// sh runs a script as root, through the site's ssh, and returns its standard output.
func (vm *virtualMachine) sh(script string) string {
	return vm.lab.output("virtual machine: "+script, vm.command(script))
}

func (vm *virtualMachine) command(script string) *exec.Cmd {
	return vm.lab.site.Command(vm.lab.ctx, "ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=60",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o", "LogLevel=error",
		"root@"+vm.container.Address.String(), "set -e\n"+script)
}
