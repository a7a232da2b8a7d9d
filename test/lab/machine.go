package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Paths in the tools root, in which qemu runs.
const (
	machinesDir = "/machines"
	baseDisk    = machinesDir + "/base.raw"
)

// node is a machine's place in the cluster. Machines count from 1.
type node int

const (
	controlPlane node = iota + 1
	worker
)

func (n node) name() string      { return fmt.Sprintf("node%d", n) }
func (n node) gateway() string   { return fmt.Sprintf("192.0.2.%d", 4*n+1) }
func (n node) address() string   { return fmt.Sprintf("192.0.2.%d", 4*n+2) }
func (n node) podSubnet() string { return fmt.Sprintf("10.233.%d.0/24", 63+n) }
func (n node) disk() string      { return machinesDir + "/" + n.name() + ".qcow2" }

func (n node) snapshotFile(snapshot string) string {
	return machinesDir + "/" + n.name() + "-" + snapshot + ".qcow2"
}

// machine is a running virtual machine.
type machine struct {
	node
	lab      *lab
	qemu     *exec.Cmd
	commands io.Writer
	answers  *json.Decoder
}

// startMachine runs a node from a snapshot of its disk and memory, or boots a new one if
// snapshot is empty. It returns once the node answers SSH.
func (l *lab) startMachine(n node, snapshot string) (*machine, error) {
	l.stopMachine(n)
	args := n.qemuArguments()
	prepare := []string{"chroot", l.path("tools"), "qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", baseDisk, n.disk()}
	if snapshot != "" {
		prepare = []string{"cp", l.path("tools", n.snapshotFile(snapshot)), l.path("tools", n.disk())}
		args = append(args, "-loadvm", snapshot)
	}
	m := &machine{node: n, lab: l}
	err := steps(
		func() error { return l.run(prepare[0], prepare[1:]...) },
		func() error { return m.launch(args) },
		func() error { return eventually(10*time.Minute, m.setClock) },
	)
	return m, err
}

func (l *lab) stopMachine(n node) {
	if m := l.machines[n.name()]; m != nil {
		_ = m.qemu.Process.Kill() // only its snapshots are used again
		_ = m.qemu.Wait()
		delete(l.machines, n.name())
	}
}

func (n node) qemuArguments() []string {
	// Emulated vector instructions and five-level paging cost more than they give.
	processor := "-accel tcg,thread=multi,tb-size=2048 -cpu Nehalem"
	if kvmWorks() {
		processor = "-accel kvm -cpu host"
	}
	kernel := fmt.Sprintf("root=/dev/vda rw quiet console=ttyS0 net.ifnames=0 systemd.hostname=%s ip=%s::%s:255.255.255.252::eth0:off",
		n.name(), n.address(), n.gateway())
	// With fixed addresses, code that qemu has translated for one process serves the next.
	kernel += " norandmaps nokaslr mitigations=off init_on_alloc=0 apparmor=0 audit=0 nowatchdog"
	return append(strings.Fields(processor+" -machine q35 -smp 2 -m 5G -nodefaults -display none -qmp stdio"+
		" -kernel /vmlinuz -initrd /initrd.img -device virtio-rng-pci"+
		" -netdev tap,id=link,fd=3 -device virtio-net-pci,netdev=link,romfile="+
		" -drive if=virtio,cache=unsafe,file="+n.disk()+" -serial file:"+machinesDir+"/"+n.name()+".console"),
		"-append", kernel)
}

// kvmWorks also asks the processor, as /dev/kvm can exist on a host that cannot run a guest.
func kvmWorks() bool {
	processors, _ := os.ReadFile("/proc/cpuinfo")
	return regexp.MustCompile(`\b(vmx|svm)\b`).Match(processors) && unix.Access("/dev/kvm", unix.W_OK) == nil
}

func (m *machine) launch(args []string) error {
	link, err := openInterface(m.name(), unix.IFF_TAP)
	if err != nil {
		return err
	}
	defer link.Close()
	// The gateway's hardware address is fixed, since a snapshot remembers it.
	if err := m.lab.ip("link set "+m.name()+" address 02:00:00:00:00:01 up", "address add "+m.gateway()+"/30 dev "+m.name(),
		"route add "+m.podSubnet()+" via "+m.address()); err != nil {
		return err
	}
	m.qemu = m.lab.command("/usr/bin/qemu-system-x86_64", args...)
	m.qemu.SysProcAttr = &syscall.SysProcAttr{Chroot: m.lab.path("tools")}
	m.qemu.Dir, m.qemu.Stdout, m.qemu.ExtraFiles = "/", nil, []*os.File{link}
	commands, inErr := m.qemu.StdinPipe()
	answers, outErr := m.qemu.StdoutPipe()
	if err := errors.Join(inErr, outErr, m.qemu.Start()); err != nil {
		return err
	}
	m.commands, m.answers = commands, json.NewDecoder(bufio.NewReader(answers))
	m.lab.machines[m.name()] = m
	return m.monitor("qmp_capabilities", "{}")
}

// monitor runs a command of qemu's machine protocol.
func (m *machine) monitor(command, arguments string) error {
	if _, err := fmt.Fprintf(m.commands, `{"execute": %q, "arguments": %s}`+"\n", command, arguments); err != nil {
		return fmt.Errorf("qemu: %w", err)
	}
	for {
		var answer struct{ Return, Error json.RawMessage }
		if err := m.answers.Decode(&answer); err != nil {
			return fmt.Errorf("qemu: %w", err)
		}
		switch result := string(answer.Return) + string(answer.Error); result {
		case "": // an event
		case "{}", `""`:
			return nil
		default:
			return fmt.Errorf("qemu: %s: %s", command, result)
		}
	}
}

// save keeps the disk and the memory under a name.
func (m *machine) save(snapshot string) error {
	l := m.lab
	return steps(
		func() error { return m.run("sync; echo 1 >/proc/sys/vm/drop_caches") },
		func() error { return m.monitor("stop", "{}") },
		func() error { return m.monitor("human-monitor-command", `{"command-line": "savevm `+snapshot+`"}`) },
		func() error { return l.run("cp", l.path("tools", m.disk()), l.path("tools", m.snapshotFile(snapshot))) },
		func() error { return m.monitor("cont", "{}") },
		m.setClock,
	)
}

// setClock makes up for the time that the machine stood still.
func (m *machine) setClock() error { return m.run(fmt.Sprintf("date --set @%d", time.Now().Unix()+1)) }

// ssh prepares a shell command for the machine.
func (m *machine) ssh(script string) *exec.Cmd {
	return m.lab.command("ssh", "-F", "none", "-i", m.lab.path("ssh", "key"), "-o", "BatchMode=yes", "-o", "ConnectTimeout=20",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o", "LogLevel=error", "root@"+m.address(), script)
}

// run runs a shell command on the machine, with lines as its input.
func (m *machine) run(script string, lines ...string) error {
	command := m.ssh(script)
	command.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	return finish(command)
}

// upload copies files of the host to root's home.
func (m *machine) upload(paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		command := m.ssh("cat >" + filepath.Base(path))
		command.Stdin = file
		if err := errors.Join(finish(command), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
