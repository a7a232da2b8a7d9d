package vault

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/fault"
)

// Words returns the options with which a command that the user types gets the same passwords.
// They leave out what Ansible's variables say already.
func (k *Keyring) Words() []string {
	if k == nil {
		return nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	inherited := FromEnvironment().sources()
	var words []string
	for _, s := range k.sources {
		if !slices.Contains(inherited, s) {
			words = append(words, s.option()...)
		}
	}
	return words
}

// Give has one of Ansible's programs use these passwords, and ask for none. One that is in no
// plain file goes through a named pipe, so it is neither on the command line nor on disk.
// The caller calls done once the command has ended.
func (k *Keyring) Give(command *exec.Cmd) (done func(), err error) {
	p := &pipes{}
	if k == nil {
		return p.close, nil
	}
	k.openExpected()
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err := k.load(); err != nil {
		return nil, err
	}
	for _, key := range k.keys {
		given := key.source
		// Ansible would strip the spaces around a script's password if it came from a pipe.
		if !key.rereadable && key.password == strings.Trim(key.password, whitespace) {
			given.place, err = p.offer(key.password)
		}
		if err != nil {
			p.close()
			return nil, fault.Usage.Errorf("cannot pass the vault password to Ansible: %w; check $TMPDIR", err)
		}
		command.Args = append(command.Args, given.option()...)
	}
	command.Env = slices.DeleteFunc(command.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == passwordFileVariable || name == identityListVariable || name == askVariable
	})
	return p.close, nil
}

// Passwords returns every password, for a program on a machine that cannot read their sources.
func (k *Keyring) Passwords() ([]string, error) {
	if k == nil {
		return nil, nil
	}
	k.openExpected()
	k.mutex.Lock()
	defer k.mutex.Unlock()
	err := k.load()
	var passwords []string
	for _, key := range k.keys {
		passwords = append(passwords, key.password)
	}
	return passwords, err
}

// pipes are named pipes in a directory that only this user can enter.
type pipes struct {
	dir   string
	paths []string
}

// offer returns the path of a pipe that gives the password to its first reader.
func (p *pipes) offer(password string) (path string, err error) {
	if p.dir == "" {
		p.dir, err = os.MkdirTemp("", "spraycan-vault-")
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(p.dir, strconv.Itoa(len(p.paths)))
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return "", err
	}
	p.paths = append(p.paths, path)
	go func() {
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0) // This waits for a reader.
		if err != nil {
			return
		}
		defer pipe.Close()
		// A second reader fails, where it would wait for ever. Ansible reports a failed write.
		_ = os.Remove(path)
		_, _ = pipe.WriteString(password)
	}()
	return path, nil
}

// close ends the writers that have had no reader, and removes the pipes.
func (p *pipes) close() {
	for _, path := range p.paths {
		reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			defer reader.Close()
		}
	}
	_ = os.RemoveAll(p.dir) // It holds no data.
}
