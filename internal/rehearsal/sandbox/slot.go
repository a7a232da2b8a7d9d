//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

// A slot's machines get the host's user IDs from firstID on, above those that systemd and useradd give out.
const (
	firstID         = 0x7000_0000
	idsPerMachine   = 1 << 16
	machinesPerSlot = 64
	slots           = 32
	slotPrefix      = "spraycan-rehearsal-"
)

// slot is one run's share of the host: user IDs, a name and a directory. Its file in /run is locked while the run
// lasts, and lists what the run has made, so that the next one can clean up after a kill.
type slot struct {
	number int
	record *os.File
	// dir is private, and holds a directory for each machine.
	dir       string
	removeDir func()
}

// takeSlot cleans up after killed runs, and takes a free slot with a directory below parent.
func takeSlot(parent string) (*slot, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	if err := checkFileSystem(parent); err != nil {
		return nil, err
	}
	if err := releaseAbandoned(); err != nil {
		return nil, fmt.Errorf("cleaning up after a rehearsal that was killed: %w", err)
	}
	for number := range slots {
		s, err := lockSlot(number, os.O_CREATE|os.O_EXCL)
		if errors.Is(err, os.ErrExist) || errors.Is(err, fileio.ErrLocked) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := s.makeDir(parent); err != nil {
			return nil, errors.Join(err, s.release())
		}
		return s, nil
	}
	return nil, fmt.Errorf("%d rehearsals run on this host already: wait for one to end", slots)
}

func releaseAbandoned() error {
	for number := range slots {
		s, err := lockSlot(number, 0)
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, fileio.ErrLocked) {
			continue
		}
		if err != nil {
			return err
		}
		if err := s.release(); err != nil {
			return err
		}
	}
	return nil
}

func lockSlot(number, flags int) (*slot, error) {
	s := &slot{number: number, removeDir: func() {}}
	record, err := os.OpenFile(filepath.Join("/run", s.name()), os.O_RDWR|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	err = fileio.TryLock(record, fileio.Exclusive)
	if err == nil && !fileio.StillAtPath(record) {
		err = fileio.ErrLocked
	}
	if err != nil {
		record.Close()
		return nil, err
	}
	s.record = record
	return s, nil
}

func (s *slot) name() string { return fmt.Sprintf("%s%d", slotPrefix, s.number) }

// rootID returns the host's ID for the root of the slot's nth machine.
func (s *slot) rootID(n int) int { return firstID + (s.number*machinesPerSlot+n)*idsPerMachine }

func (s *slot) makeDir(parent string) error {
	dir, remove, err := fileio.Scratch(parent, slotPrefix)
	if err != nil {
		return err
	}
	s.dir = dir
	s.removeDir = remove
	return errors.Join(s.remember(dir), os.Chmod(dir, 0o700))
}

// remember notes a directory or a cgroup that release must remove.
func (s *slot) remember(path string) error {
	_, err := s.record.WriteString(path + "\x00")
	return err
}

// release removes all that the slot's run has made, the latest first. If that fails, the next run tries again.
func (s *slot) release() error {
	defer fileio.Unlock(s.record)
	defer s.removeDir()
	record, err := io.ReadAll(io.NewSectionReader(s.record, 0, 1<<20))
	if err != nil {
		return err
	}
	paths := strings.Split(string(record), "\x00")
	for i := len(paths) - 2; i >= 0; i-- { // what follows the last NUL is empty, or was cut by a kill
		remove := os.RemoveAll
		if strings.HasPrefix(paths[i], cgroupRoot+"/") {
			remove = removeCgroup
		}
		if err := remove(paths[i]); err != nil {
			return err
		}
	}
	return os.Remove(s.record.Name())
}
