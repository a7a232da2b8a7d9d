package localtree

import (
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// Screen applies [Select] for one spec: it heeds its waivers, reports gaps, and logs what is left out.
type Screen struct {
	Spec  *manifests.Spec
	Cache string
	Log   *ui.Log
	Gaps  *gap.Collector
	Vault *vault.Keyring

	logged   sync.Map
	withheld atomic.Int64
}

// Tree is a directory to pack.
type Tree struct {
	Dir string
	// Files, if set, is how Dir is read.
	Files fs.FS
	// Unpacked is set for a scratch directory, about which git knows nothing.
	Unpacked bool
	Subject  Subject
	Rules    Rules
	// Pinned is set if the lock has this tree as v0.1.0 packed it, and accepts what that took.
	Pinned fileio.TarFilter
}

// Own returns the spec's own files as they are now.
func (s *Screen) Own() Own { return OwnFiles(s.Spec, s.Cache, s.Vault) }

// Filter returns what to pack of a tree. That never includes a file with an unwaived secret.
// It keeps to the tree that a lock pins for as long as that holds no secret.
func (s *Screen) Filter(tree Tree) (keep fileio.TarFilter, asPinned bool, err error) {
	tree.Rules.Own = s.Own()
	checkout := tree.Dir
	if tree.Unpacked {
		checkout = ""
	}
	if tree.Files == nil {
		tree.Files = os.DirFS(tree.Dir)
	}
	selection, err := Select(tree.Files, checkout, tree.Rules)
	if err != nil {
		return nil, false, err
	}
	if tree.Pinned != nil {
		pin, err := selection.ComparePin(tree.Pinned, tree.Subject, s.Spec.Policy)
		if err != nil {
			return nil, false, err
		}
		asPinned = !pin.Leaks
		if pin.Note != "" {
			s.note(pin.Note)
		}
		if asPinned && pin.Differs {
			s.Gaps.Add(pin.Waived...)
			return tree.Pinned, true, nil
		}
	}
	for _, note := range selection.Notes(string(tree.Subject)) {
		s.note(note)
	}
	gaps, err := selection.Gaps(tree.Subject)
	s.report(gaps)
	return selection.Safe(tree.Subject, s.Spec.Policy), asPinned, err
}

// report passes gaps on, and returns whether the spec waives all the secrets among them.
func (s *Screen) report(gaps gap.List) (waived bool) {
	s.Gaps.Add(gaps...)
	leaks := slices.ContainsFunc(s.Spec.Unwaived(gaps), func(g gap.Gap) bool { return g.Always })
	if leaks {
		s.withheld.Add(1)
	}
	return !leaks
}

// Withheld counts the times that an unwaived secret was found. Its gap will stop the lock.
func (s *Screen) Withheld() int64 { return s.withheld.Load() }

// File reports the secrets of one file as gaps, and whether it may travel.
func (s *Screen) File(subject Subject, name string, data []byte) (passes bool, err error) {
	gaps, err := subject.file(name).Gaps(secret.InFile(name, data))
	return s.report(gaps) && err == nil, err
}

// URL reports a token in a need's URL as a gap, and returns that as an error unless the spec waives it.
func (s *Screen) URL(need manifests.Need) error {
	if !secret.InURL(need.Ref) {
		return nil
	}
	token := gap.List{secret.URLGap(need.Ref, need.Why)}
	if s.report(token) {
		return nil
	}
	return fault.Usage.Wrap(token)
}

func (s *Screen) note(line string) {
	if _, isLogged := s.logged.LoadOrStore(line, true); !isLogged {
		s.Log.Printf("%s", line)
	}
}

// KindOf says what a file is that is a secret as a whole. It returns "" also for one that cannot be read.
func KindOf(files fs.FS, name string) secret.Kind {
	const headSize = 64 << 10
	head, _ := readHead(files, name, headSize)
	return secret.FileKind(name, head)
}

// IsKeyFile reports whether a file is nothing but private keys and certificates.
func IsKeyFile(files fs.FS, name string) bool {
	kind := KindOf(files, name)
	return kind == secret.PrivateKey || kind == secret.SigningKey
}
