// Package project opens a spec together with its lock, the cache and the upstreams.
// Packages plan, build and refresh all work on a [Project].
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// Options say which spec to work on, and how.
type Options struct {
	SpecFile string
	// CacheDir is the directory for downloads. Empty stands for the user's cache directory.
	CacheDir string
	// Offline makes a plan fetch nothing.
	Offline bool
	// Locked makes it an error for the lock to be missing or out of date.
	Locked bool
	// Vault decrypts the inventories.
	Vault *vault.Keyring
	Log   *ui.Log
}

// Project is one spec, and what a command needs to work on it.
type Project struct {
	Spec *manifests.Spec
	// Surveys are those that the spec names, in its order.
	Surveys []*manifests.Survey
	// Earlier is the lock as it was before the command. It is nil if there was none.
	Earlier *manifests.Lock
	// LockPath is beside the spec, except for the steps of an upgrade.
	LockPath string
	Locked   bool
	Offline  bool
	Cache    *store.Store
	Mirror   *mirror.Mirror
	Vault    *vault.Keyring
	Log      *ui.Log
	// MirrorGaps collects the gaps that Mirror finds.
	MirrorGaps *gap.Collector

	isRefresh bool
	// printed has the notes and warnings that were printed already.
	printed map[string]bool
}

// Open reads a spec, and the lock beside it if there is one.
func Open(options Options) (*Project, error) {
	spec, err := manifests.LoadSpec(options.SpecFile)
	if err != nil {
		return nil, err
	}
	p := &Project{
		Spec:       spec,
		LockPath:   spec.Path(manifests.LockFile),
		Locked:     options.Locked,
		Offline:    options.Offline,
		Vault:      options.Vault,
		Log:        options.Log,
		MirrorGaps: &gap.Collector{},
		printed:    map[string]bool{},
	}
	if err := p.readSurveys(); err != nil {
		return nil, err
	}
	p.Earlier, err = p.LoadLock()
	if err != nil {
		return nil, err
	}
	if p.Locked && p.Earlier == nil {
		return nil, fault.Usage.Errorf("--locked needs %s; write it with `spraycan lock`", p.LockPath)
	}
	p.Cache, err = OpenCache(options.CacheDir)
	if err != nil {
		return nil, err
	}
	return p, p.openMirror(false)
}

// WithSpec returns a project for a refresh to another spec, which keeps the pins of the lock earlier.
// With update, it takes in what has changed upstream.
func (p *Project) WithSpec(spec *manifests.Spec, earlier *manifests.Lock, update bool) (*Project, error) {
	next := *p
	next.Spec = spec
	next.Earlier = earlier
	next.isRefresh = true
	if err := next.readSurveys(); err != nil {
		return nil, err
	}
	return &next, next.openMirror(update)
}

func (p *Project) openMirror(update bool) (err error) {
	p.Mirror, err = mirror.New(p.Spec, mirror.Options{
		Cache:   p.Cache.Dir(),
		Earlier: p.Earlier,
		Update:  update,
		Refresh: p.isRefresh,
		Frozen:  p.Locked,
		Offline: p.Offline,
		Log:     p.Log,
		Gaps:    p.MirrorGaps,
		Vault:   p.Vault,
	})
	return err
}

// LoadLock reads the lock as it is on disk now. It returns nil if there is none.
func (p *Project) LoadLock() (*manifests.Lock, error) {
	lock, err := manifests.LoadLock(p.LockPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return lock, err
}

// SaveLock writes the lock, unless the project is locked or the file has that text already.
func (p *Project) SaveLock(lock *manifests.Lock) error {
	if p.Locked || p.Earlier != nil && lock.SameText(p.Earlier) {
		return nil
	}
	return fileio.WriteAtomic(p.LockPath, 0o644, lock.Write)
}

// Inventories returns the inventories of each cluster. A spec that names none has one cluster, without any.
func (p *Project) Inventories() [][]string {
	if len(p.Spec.Inventories) == 0 {
		return [][]string{nil}
	}
	var clusters [][]string
	for _, inventory := range p.Spec.Inventories {
		clusters = append(clusters, []string{p.Spec.Path(inventory)})
	}
	return clusters
}

// NoteOnce prints a line, unless it was printed before. One command may make several plans.
func (p *Project) NoteOnce(note string) {
	if !p.printed[note] {
		p.printed[note] = true
		p.Log.Printf("%s", note)
	}
}

// WarnOnce is NoteOnce for a warning.
func (p *Project) WarnOnce(warning string) {
	if !p.printed[warning] {
		p.printed[warning] = true
		p.Log.Warnf("%s", warning)
	}
}

// PathFromSpec rewrites a path that the user typed, so that it is relative to the spec's directory.
// An absolute path stays as it is.
func PathFromSpec(specFile, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	specDir, _ := filepath.Abs(filepath.Dir(specFile))
	absolute, _ := filepath.Abs(path)
	relative, err := filepath.Rel(specDir, absolute)
	if err != nil {
		return path
	}
	return relative
}

// Outcome puts a line that says what a failed command has left behind, before its errors.
// It returns nil for nil.
func Outcome(outcome string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:\n%w", outcome, err)
}
