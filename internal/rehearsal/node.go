//go:build linux

package rehearsal

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"math"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// User is the account by which Ansible logs in to a node. It may use sudo without a password.
const User = "rehearsal"

// Key is an SSH key for the nodes.
type Key struct {
	// Private is the content of its file.
	Private    []byte
	authorized []byte
}

// NewKey makes a key.
func NewKey() (Key, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Key{}, err
	}
	block, privateErr := ssh.MarshalPrivateKey(private, "")
	authorized, publicErr := ssh.NewPublicKey(public)
	if err := errors.Join(privateErr, publicErr); err != nil {
		return Key{}, err
	}
	return Key{Private: pem.EncodeToMemory(block), authorized: ssh.MarshalAuthorizedKey(authorized)}, nil
}

// ThisHost describes the containers that this host runs.
func ThisHost() containers.Sandbox {
	var files unix.Rlimit
	var system unix.Utsname
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // These two fail only for a bad pointer.
	_ = unix.Uname(&system)
	return containers.Sandbox{
		OpenFiles:  int64(min(files.Max, math.MaxInt32)),
		Kernel:     unix.ByteSliceToString(system.Release[:]),
		NameServer: sandbox.Gateway,
	}
}

// accountUnit makes the user at the first boot. Without a "*", sshd may take the account for locked.
const accountUnit = `[Unit]
Description=Make the account for Ansible
ConditionPathExists=!/home/` + User + `
Before=ssh.service sshd.service

[Service]
Type=oneshot
ExecStart=/usr/sbin/useradd --create-home --shell /bin/bash --password * ` + User + `
ExecStart=/usr/bin/install -d -o ` + User + ` -m 700 /home/` + User + `/.ssh
ExecStart=/usr/bin/install -o ` + User + ` -m 600 ` + authorizedKey + ` /home/` + User + `/.ssh/authorized_keys
`

const (
	authorizedKey = "/etc/ssh/rehearsal.pub"
	unitDir       = "/etc/systemd/system/"
)

// timeServices would ask their distribution's pool for the time, and may not set it.
var timeServices = []string{"chrony", "chronyd", "ntp", "ntpd", "ntpsec", "systemd-timesyncd"}

// NodeFiles returns what a host needs before it boots: to let Ansible in, and to run kubespray in a container.
func NodeFiles(key Key, adaptation *containers.Adaptation, host string) []sandbox.File {
	const unit = "rehearsal-account.service"
	files := []sandbox.File{
		{Path: authorizedKey, Content: key.authorized},
		{Path: "/etc/sudoers.d/" + User, Content: []byte(User + " ALL=(ALL) NOPASSWD: ALL\n"), Mode: 0o440},
		{Path: unitDir + unit, Content: []byte(accountUnit)},
		{Path: unitDir + "multi-user.target.wants/" + unit, Link: "../" + unit},
	}
	for _, service := range timeServices {
		// Unlike a masked service, one whose condition fails can be enabled and started.
		skip := []byte("[Unit]\nConditionPathExists=!" + authorizedKey + "\n")
		files = append(files, sandbox.File{Path: unitDir + service + ".service.d/rehearsal.conf", Content: skip})
	}
	for _, file := range adaptation.Files(host) {
		files = append(files, sandbox.File{Path: file.Path, Content: []byte(file.Content), Mode: file.Mode})
	}
	return files
}
