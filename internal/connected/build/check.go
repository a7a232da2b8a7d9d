package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// LockCheck says whether a lock is current: whether `build --locked` would take it.
type LockCheck struct {
	Current bool `json:"current"`
	// File is the lock, and Bundle the ID in it, if it exists.
	File        string       `json:"file"`
	Bundle      string       `json:"bundle,omitempty"`
	Differences []Difference `json:"differences"`
}

// Difference is one way in which a lock is out of date.
type Difference struct {
	// Change is "missing" for the lock itself, "added", "changed" or "removed" for an artifact,
	// or else "set", "setting" or "gap".
	Change string `json:"change"`
	// Name is the artifact's ref, the name of the set or setting, or the gap's ID.
	Name string `json:"name"`
	What string `json:"what"`
}

// CheckLock compares the lock with the spec, and leaves the lock as it is. It fetches only what a plan does.
func CheckLock(ctx context.Context, proj *project.Project) (*LockCheck, error) {
	check := &LockCheck{File: proj.LockPath, Differences: []Difference{}}
	if proj.Earlier == nil {
		check.add("missing", proj.LockPath, proj.LockPath+" does not exist")
		return check, nil
	}
	check.Bundle = layout.BundleID(proj.Earlier.Name, proj.Earlier.Sequence)
	if proj.Earlier.Name != proj.Spec.Name {
		check.add("setting", "name", otherName(proj))
		return check, nil
	}
	frozen, err := proj.Frozen()
	if err != nil {
		return nil, err
	}
	err = frozen.RetryOnCacheDamage(func() error { return check.compare(ctx, frozen) })
	if err != nil {
		return nil, project.Outcome("the lock could not be checked", err)
	}
	check.Current = len(check.Differences) == 0
	return check, nil
}

// Report is the result as lines of text.
func (c *LockCheck) Report() string {
	if c.Current {
		return fmt.Sprintf("%s is current, and pins %s\n", c.File, c.Bundle)
	}
	var report strings.Builder
	for _, difference := range c.Differences {
		fmt.Fprintln(&report, text.Printable(difference.What))
	}
	return report.String()
}

// Err returns nil if the lock is current.
func (c *LockCheck) Err() error {
	if c.Current {
		return nil
	}
	return fault.Usage.Errorf("%s is not current; write it with `spraycan lock`", c.File)
}

func (c *LockCheck) add(change, name, what string) {
	difference := Difference{Change: change, Name: secret.Redact(name), What: secret.Redact(what)}
	if !slices.Contains(c.Differences, difference) {
		c.Differences = append(c.Differences, difference)
	}
}

// compare pins the plan from the earlier lock alone, and notes where that fails or gives another lock.
func (c *LockCheck) compare(ctx context.Context, proj *project.Project) error {
	lock, planned, planErr := planLock(ctx, proj)
	if planned == nil {
		return c.addFailures(proj.Earlier, planErr)
	}
	// With a gap, the settings are not compared: they may hold a secret.
	if gaps := proj.CheckGaps(planned.Gaps); gaps != nil {
		return c.addFailures(proj.Earlier, errors.Join(planErr, gaps))
	}
	lockErr := proj.Mirror.Lock(ctx, planned.Wants, lock)
	gaps := proj.CheckGaps(proj.MirrorGaps.Take())
	if err := c.addFailures(proj.Earlier, errors.Join(planErr, lockErr, gaps)); err != nil {
		return err
	}
	isWhole := len(c.Differences) == 0
	if isWhole && lock.Equal(proj.Earlier) {
		return nil
	}
	// A plan that could not read a chart or manifest does not know all that is still needed.
	if planErr == nil {
		c.addArtifacts(proj.Earlier, lock)
	}
	c.addSettings(proj.Earlier, lock)
	if len(c.Differences) == 0 {
		c.add("setting", "", "a setting of the spec, an addon or an inventory has changed")
	}
	return nil
}

// addFailures notes the gaps in err, and what it says that the lock does not pin.
// It returns err if that holds any other failure.
func (c *LockCheck) addFailures(earlier *manifests.Lock, err error) error {
	var causes []error
	switch failure := err.(type) { //nolint:errorlint // This walks the whole tree of errors.
	case nil, fault.Kind:
	case gap.List:
		for _, g := range failure {
			c.add("gap", g.ID, fmt.Sprintf("gap %s: %s", g.ID, g.What))
		}
	case *mirror.NotPinnedError:
		c.addNotPinned(earlier, failure)
	case interface{ Unwrap() error }:
		causes = []error{failure.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = failure.Unwrap()
	default:
		return err
	}
	for _, cause := range causes {
		if c.addFailures(earlier, cause) != nil {
			return err
		}
	}
	return nil
}

func (c *LockCheck) addNotPinned(earlier *manifests.Lock, failure *mirror.NotPinnedError) {
	_, inLock := findArtifact(earlier, failure.Need)
	switch {
	case failure.Set != "":
		c.add("set", failure.Set, failure.Set+": "+failure.Error())
	case inLock:
		c.add("changed", failure.Need.Ref, failure.Error())
	default:
		c.add("added", failure.Need.Ref, failure.Error())
	}
}

// addArtifacts notes the artifacts of the earlier lock that have changed or are no longer needed.
func (c *LockCheck) addArtifacts(earlier, lock *manifests.Lock) {
	noted := map[string]bool{}
	for _, difference := range c.Differences {
		noted[difference.Name] = true
	}
	for _, difference := range changedArtifacts(earlier, lock, noted) {
		c.add(difference.Change, difference.Name, difference.What)
	}
}

// changedArtifacts compares the artifacts of the earlier lock with lock's, but for the refs and sets in skip.
func changedArtifacts(earlier, lock *manifests.Lock, skip map[string]bool) (differences []Difference) {
	for _, old := range earlier.Artifacts {
		if skip[old.Ref] || skip[old.Set] {
			continue
		}
		now, found := findArtifact(lock, old.Need)
		if !found {
			what := old.Ref + " is in the lock, and no longer needed"
			differences = append(differences, Difference{"removed", old.Ref, what})
		} else if now.Blob != old.Blob {
			what := old.Ref + " has changed since it was locked"
			differences = append(differences, Difference{"changed", old.Ref, what})
		}
	}
	return differences
}

func findArtifact(lock *manifests.Lock, need manifests.Need) (manifests.Artifact, bool) {
	for artifact := range lock.All(need.Kind) {
		if artifact.Ref == need.Ref {
			return artifact, true
		}
	}
	return manifests.Artifact{}, false
}

func (c *LockCheck) addSettings(earlier, lock *manifests.Lock) {
	// Some settings follow from artifacts, which are noted already, and which lock may lack.
	settings := *lock
	settings.Artifacts = earlier.Artifacts
	for _, s := range manifests.Compare(earlier, &settings).Settings {
		c.add("setting", s.Name, describeSetting(s.Name, s.Old, s.New))
	}
}

// describeSetting says how a setting differs from the lock. An empty value is one that is not set.
func describeSetting(name, locked, now string) string {
	switch {
	case locked == "":
		return fmt.Sprintf("%s is set (%s), and the lock does not have it", name, now)
	case now == "":
		return fmt.Sprintf("%s is in the lock (%s), and no longer set", name, locked)
	default:
		return fmt.Sprintf("%s is %s in the lock, and %s now", name, locked, now)
	}
}
