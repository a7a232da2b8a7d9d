//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// What a container's directory holds.
const (
	rootDir     = "root"
	initProgram = "init"
)

// container is the first process of new namespaces. It waits until it is told what to run.
type container struct {
	command *exec.Cmd
	orders  io.WriteCloser
	// ended is closed once it has ended. Its PID is not given out again before wait.
	ended chan struct{}
}

// makeContainerDir makes a directory in the slot's, with an empty root and this program.
func (s *slot) makeContainerDir(name string, rootID int) (dir string, root *rootFS, err error) {
	dir = filepath.Join(s.dir, name)
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return "", nil, err
	}
	if err := copyOwnProgram(filepath.Join(dir, initProgram)); err != nil {
		return "", nil, err
	}
	root, err = makeRootFS(filepath.Join(dir, rootDir), rootID)
	return dir, root, err
}

// copyOwnProgram makes a copy that a container's root may run, whatever the mode of the original.
func copyOwnProgram(path string) error {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer program.Close()
	// A program cannot start while a child that another goroutine forks still has it open for writing.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, program)
	return errors.Join(err, file.Chmod(0o755), file.Close())
}

// startContainer starts the first process in dir. Every container has user, mount, PID, UTS and IPC namespaces.
func startContainer(dir string, rootID int, moreNamespaces uintptr, output io.Writer) (*container, error) {
	const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: rootID, Size: idsPerMachine}}
	command := &exec.Cmd{Path: "./" + initProgram, Args: []string{initName}, Env: []string{}}
	command.Stdout = output
	command.Stderr = output
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 namespaces | moreNamespaces,
		UidMappings:                ids,
		GidMappings:                ids,
		GidMappingsEnableSetgroups: true,
		Credential:                 &syscall.Credential{},
		Setsid:                     true,
		Pdeathsig:                  unix.SIGKILL,
	}
	orders, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	c := &container{command: command, orders: orders, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(c.ended)
		_ = onOwnThread(func() error { return c.runIn(dir, started) }) // started has the error that matters
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting a container in a user namespace: %w", err)
	}
	return c, nil
}

// runIn starts the process and holds the calling thread until it ends, as it is killed when that thread ends.
// The process inherits dir from the thread, because its user may not pass through the directories above.
func (c *container) runIn(dir string, started chan<- error) error {
	err := unix.Unshare(unix.CLONE_FS)
	if err == nil {
		err = unix.Chdir(dir)
	}
	if err == nil {
		err = c.command.Start()
	}
	started <- err
	if err != nil {
		return err
	}
	for {
		err := unix.Waitid(unix.P_PID, c.pid(), new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (c *container) pid() int { return c.command.Process.Pid }

// run lets the process go on.
func (c *container) run(o orders) error {
	return errors.Join(json.NewEncoder(c.orders).Encode(o), c.orders.Close())
}

// kill ends the process if it runs, and with it all in the container. It returns how the process ended.
func (c *container) kill() error {
	_ = c.command.Process.Kill() // it may have ended
	<-c.ended
	return c.command.Wait()
}
