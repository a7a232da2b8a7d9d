package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/spraycan/spraycan/internal/bigjson"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// LockFormat is the version of the lock format that this package writes.
const LockFormat = 1

// PlannerVersion grows when the same spec comes to need other artifacts, so that a lock can be built by its own rules.
const PlannerVersion = 1

const maxLockSize = 128 << 20

// Lock pins everything that a spec asks for. It has no date and no local path, so the same
// inputs give the same lock anywhere.
type Lock struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Sequence starts at 1 and grows whenever the lock changes.
	Sequence  int    `json:"sequence"`
	Kubespray string `json:"kubespray,omitempty"` // the version
	Vars      Vars   `json:"vars,omitempty"`
	Nodes     []Node `json:"nodes,omitempty"`
	Site      Site   `json:"site"`
	// Python is the controller's interpreter, "3.12" or "system-3.11", and empty without a controller.
	Python string `json:"python,omitempty"`
	// Addons are in the order in which they are applied.
	Addons []LockedAddon `json:"addons,omitempty"`
	Policy
	// Installer is the digest of the spraycan binary last packed with this lock. It is a note,
	// and changes neither Sequence nor Equal.
	Installer string `json:"installer,omitempty"`
	// Signatures is a note too: [SignaturesCarried], [SignaturesOff], or empty in a lock that predates them.
	Signatures string `json:"signatures,omitempty"`
	// Planner is a note too: the [PlannerVersion] whose rules chose the artifacts, or 0 before v0.3.0.
	Planner int `json:"planner,omitempty"`
	// Sets has, for each group of artifacts that is resolved as a whole (one platform's packages,
	// the wheels), a digest of what was asked for. While that holds, the group does not move.
	Sets map[string]string `json:"sets,omitempty"`
	// Gaps has the IDs of the gaps that were found while a set or a file was pinned, by its name or URL.
	// What stays pinned is not looked at again, so these bring its gaps back when a waiver is removed.
	Gaps      map[string][]string `json:"gaps,omitempty"`
	Artifacts []Artifact          `json:"artifacts"`
}

// PredatesPlanner reports whether the lock's artifacts were chosen before v0.3.0.
func (l *Lock) PredatesPlanner() bool { return l.Planner == 0 }

// Find returns the artifacts of one kind.
func (l *Lock) Find(kind Kind) []Artifact { return slices.AppendSeq(l.Artifacts[:0:0], l.All(kind)) }

// All is Find without a copy.
func (l *Lock) All(kind Kind) iter.Seq[Artifact] {
	return func(yield func(Artifact) bool) {
		for _, artifact := range l.Artifacts {
			if artifact.Kind == kind && !yield(artifact) {
				return
			}
		}
	}
}

// Write writes the lock's file.
func (l *Lock) Write(w io.Writer) error {
	if err := bigjson.Write(w, l, bigjson.Style{Indent: "  "}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// Marshal returns the lock's file.
func (l *Lock) Marshal() []byte {
	var out bytes.Buffer
	_ = l.Write(&out) // strings and numbers always encode
	return out.Bytes()
}

// Validate checks what other code relies on: the format, a name fit for a path, the digests and the kinds.
func (l *Lock) Validate() error {
	if l.Format > LockFormat {
		return fmt.Errorf("lock format %d is newer than this spraycan, which reads up to %d; use a newer spraycan",
			l.Format, LockFormat)
	}
	if l.Format < 1 || l.Sequence < 1 {
		return errors.New("not a spraycan lock: it has no format or no sequence number")
	}
	problems := []error{checkName(l.Name)}
	for _, artifact := range l.Artifacts {
		if slices.ContainsFunc(artifact.Blobs(), func(b Blob) bool { return !b.Valid() }) {
			problems = append(problems, fmt.Errorf("%s has a malformed digest or size", artifact.Ref))
			break // There may be no end of them.
		}
	}
	problems = append(problems, l.checkKinds())
	for _, addon := range l.Addons {
		if checkName(addon.Name) != nil || !addon.Valid() {
			problems = append(problems, fmt.Errorf("addon %q has a malformed name, digest or size", addon.Name))
			break
		}
	}
	return errors.Join(problems...)
}

// checkKinds reports the first artifact of an unknown kind.
func (l *Lock) checkKinds() error {
	for i := range l.Artifacts {
		artifact := &l.Artifacts[i]
		if err := artifact.Kind.Check(); err != nil {
			return fmt.Errorf("%s: %w", artifact.Ref, err)
		}
	}
	return nil
}

// LoadLock reads a lock file of at most 128 MiB.
func LoadLock(path string) (*Lock, error) {
	data, err := text.ReadFile(path, maxLockSize)
	if err != nil {
		return nil, err
	}
	lock, err := parseLock(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lock, nil
}

// ReadLock is [LoadLock] for a stream.
func ReadLock(r io.Reader) (*Lock, error) {
	data, err := text.Read(r, maxLockSize)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return parseLock(data)
}

func parseLock(data []byte) (*Lock, error) {
	var lock Lock
	// A newer format may not decode, and should still be refused by name.
	if err := bigjson.Unmarshal(data, &lock); err != nil && lock.Format <= LockFormat {
		return nil, fault.Usage.Errorf("not a spraycan lock: %w", err)
	}
	if err := lock.Validate(); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return &lock, nil
}
