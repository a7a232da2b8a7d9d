package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// VerifyWorkspaces fails if a program or a tree in any environment differs from its bundle's.
// It passes over the environments that this user cannot read.
func VerifyWorkspaces(s *site.Site) error {
	all, _ := environment.List(s) // `env list` reports those that cannot be read.
	var failures []error
	for _, env := range all {
		for _, id := range env.Kits() {
			if _, err := s.Find(id); err != nil { // Nothing runs from the kit of a pruned bundle.
				continue
			}
			if err := checkKit(env, id); !errors.Is(err, fs.ErrPermission) {
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}

func changedFiles(env *environment.Environment, bundle string) ([]string, error) {
	contents, err := env.InspectKit(bundle)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("checking %s: %w", env.KitDir(bundle), err)
	}
	return contents.Changed, nil
}

// checkKit fails if a kit has code that is not its bundle's.
func checkKit(env *environment.Environment, bundle string) error {
	const mostNamed = 10
	changed, err := changedFiles(env, bundle)
	if len(changed) == 0 {
		return err
	}
	lines := []string{fmt.Sprintf("environment %s would run %d files that are not those of bundle %s:",
		env.Name, len(changed), bundle)}
	for _, name := range changed[:min(len(changed), mostNamed)] {
		lines = append(lines, text.Printable(filepath.Join(env.KitDir(bundle), name)))
	}
	return fault.Mismatch.Errorf("%s\n`spraycan env update %s` moves them aside and puts the bundle's back; "+
		"to change kubespray, use kubespray.patches in the spec", strings.Join(lines, "\n"), env.Name)
}

// moveChangesAside takes out of each kit what is not its bundle's. The caller holds the lock.
func moveChangesAside(env *environment.Environment, log *ui.Log) error {
	aside := env.Path("changed", time.Now().UTC().Format("20060102T150405.000Z"))
	for _, id := range env.Kits() {
		if _, err := env.Site().Find(id); err != nil {
			continue
		}
		changed, err := changedFiles(env, id)
		if err != nil {
			return err
		}
		for _, name := range changed {
			to := filepath.Join(aside, id, name)
			if err := os.MkdirAll(filepath.Dir(to), 0o770); err != nil {
				return err
			}
			if err := os.Rename(filepath.Join(env.KitDir(id), name), to); err != nil {
				return err
			}
			log.Printf("moved a file that is not the bundle's to %s", text.Printable(to))
		}
	}
	return nil
}
