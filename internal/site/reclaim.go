package site

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// reclaimTLSDir takes tls/ back from the service, to which v0.1.0 gave it. The service can still
// read there. Links and pipes that it may have left are removed.
func (s *Site) reclaimTLSDir() error {
	var site, tls syscall.Stat_t
	if err := errors.Join(syscall.Stat(s.dir, &site), syscall.Stat(s.path(tlsDir), &tls)); err != nil {
		return err
	}
	if tls.Uid == site.Uid || int(tls.Uid) == os.Geteuid() {
		return nil
	}
	owner := int(site.Uid)
	if err := errors.Join(os.Chown(s.path(tlsDir), owner, -1), os.Chmod(s.path(tlsDir), tlsMode)); err != nil {
		return err
	}
	// From here on, the service cannot change the entries.
	entries, err := os.ReadDir(s.path(tlsDir))
	problems := []error{err}
	for _, entry := range entries {
		path := s.path(tlsDir, entry.Name())
		if entry.Type().IsRegular() {
			problems = append(problems, os.Lchown(path, owner, -1), os.Chmod(path, 0o640))
		} else {
			problems = append(problems, os.RemoveAll(path))
		}
	}
	return errors.Join(problems...)
}

// tlsMode lets the service's group read tls/, and gives new files there that group.
const tlsMode = 0o750 | fs.ModeSetgid
