package etcd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// Backup saves a snapshot from the first healthy member within the user's --limit. Without a path, it goes
// among the environment's snapshots. A dry run returns nil.
func Backup(ctx context.Context, s *deploy.Session, path string) (*Snapshot, error) {
	hosts, err := s.Hosts()
	if err != nil {
		return nil, err
	}
	if path == "" {
		path = defaultPath(s, "")
	}
	return backUp(ctx, s, upkeep.Sort(hosts), path)
}

// BeforeUpgrade saves a snapshot among the environment's, whatever the --limit.
func BeforeUpgrade(ctx context.Context, s *deploy.Session) error {
	if !s.Cluster().InstallsCluster() {
		return nil
	}
	if s.DryRun() {
		s.Log().Printf("A real run first saves a snapshot of etcd, as `spraycan etcd backup %s` does", s.Env().Name)
		return nil
	}
	_, err := backUp(ctx, s, upkeep.Sort(s.Cluster().Hosts()), defaultPath(s, "-before-upgrade"))
	if err != nil {
		return fmt.Errorf("%w\nthe upgrade has not begun; mend this, or pass --skip-snapshot", err)
	}
	return nil
}

func defaultPath(s *deploy.Session, suffix string) string {
	return filepath.Join(s.Env().SnapshotsDir(), time.Now().UTC().Format("20060102T150405Z")+suffix+".db")
}

func backUp(ctx context.Context, s *deploy.Session, hosts upkeep.Hosts, path string) (*Snapshot, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := checkVacant(s, path); err != nil {
		return nil, err
	}
	v, err := takeSurvey(ctx, s, hosts)
	if err != nil {
		return nil, err
	}
	member, err := v.healthyMember()
	if err != nil {
		return nil, err
	}
	return save(ctx, s, member, path)
}

func checkVacant(s *deploy.Session, path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fault.Usage.Errorf("%s is in the way; name a new file", path))
	}
	dir := filepath.Dir(path)
	if dir == s.Env().SnapshotsDir() {
		return nil
	}
	if strings.HasPrefix(path, s.Env().Site().EnvironmentsDir()+"/") {
		return fault.Usage.Errorf("the site's operators would be given %s; save it in %s, or outside the site",
			path, s.Env().SnapshotsDir())
	}
	_, err := os.Stat(dir)
	return fault.Usage.Wrap(err)
}

// save gives the file its name only once it is whole. Until then it lies in a private directory beside its place.
func save(ctx context.Context, s *deploy.Session, member, path string) (*Snapshot, error) {
	play := deploy.Play{
		Purpose: "saving a snapshot of etcd as " + path, Files: upkeep.Files(), Playbook: upkeep.SavePlaybook,
		Hosts: []string{member},
	}
	if s.DryRun() {
		return nil, s.Play(ctx, play)
	}
	dir, remove, err := privateDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer remove()
	pending := filepath.Join(dir, "snapshot.db")
	play.Vars = upkeep.Save{Snapshot: pending}
	if err := s.Play(ctx, play); err != nil {
		return nil, errors.Join(err, tidyAfterSignal(ctx, s, member))
	}
	snapshot, err := Open(ctx, pending)
	if err != nil {
		return nil, fmt.Errorf("the snapshot from %s: %w", text.Printable(member), err)
	}
	if err := commit(pending, path); err != nil {
		return nil, err
	}
	snapshot.Path = path
	s.Step("saved revision %d of etcd, %s, as %s", snapshot.Revision, text.Size(snapshot.Size), path)
	return snapshot, nil
}

func privateDir(parent string) (dir string, remove func(), err error) {
	if _, err := fileio.MakeDirs(parent, 0o700); err != nil {
		return "", nil, err
	}
	dir, remove, err = fileio.Scratch(parent, ".spraycan-snapshot-")
	if err != nil {
		return "", nil, err
	}
	info, err := os.Stat(dir)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = fault.Usage.Errorf("the file system of %s cannot keep a file private, and a snapshot holds every "+
			"Secret; save it elsewhere, and encrypt it before you copy it there", parent)
	}
	if err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}

// tidyAfterSignal deletes the node's copy, which an interrupted playbook has left.
func tidyAfterSignal(ctx context.Context, s *deploy.Session, member string) error {
	if ctx.Err() == nil {
		return nil
	}
	return s.Play(context.WithoutCancel(ctx), stepPlay("deleting the node's copy", []string{member}, "tidy"))
}

func commit(pending, path string) error {
	file, err := os.Open(pending)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Chmod(0o600), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(pending, path); err != nil {
		return err
	}
	return fileio.SyncDir(filepath.Dir(path))
}
