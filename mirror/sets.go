package mirror

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// set is a group of artifacts that a solver picks together.
type set struct {
	name  string
	needs []manifests.Need
	// settings are what else decides the result. Mirrors and credentials do not.
	settings []string
	// files are those of the builder's disk among the needs.
	files   []*PackageFile
	resolve func(context.Context, *fetch.Client) ([]manifests.Artifact, error)
	// annotate, if set, writes into the lock what it has to say of the set besides its artifacts.
	annotate func(*manifests.Lock)
}

// sets collects the sets of all resolvers. With an error, it returns those that it has so far.
func (m *Mirror) sets(wants Wants) ([]set, error) {
	var all []set
	for _, h := range m.handlers {
		if h.resolver == nil {
			continue
		}
		sets, err := h.resolver.Sets(wants)
		all = append(all, sets...)
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

// Requests lists what is asked of the solvers, before dependencies. It fetches nothing, and reports
// the gaps that the earlier lock has for what stays pinned.
func (m *Mirror) Requests(wants Wants) ([]manifests.Need, error) {
	sets, err := m.sets(wants)
	var needs []manifests.Need
	for _, s := range sets {
		needs = append(needs, s.needs...)
		if m.staysPinned(s) {
			m.reportRecorded(s.name)
		}
	}
	for _, need := range wants.Downloads {
		_, isPinned := m.earlier(need)
		hasSignatures := need.Kind == manifests.KindImage && m.spec.Images.CarriesSignatures()
		if isPinned && (hasNoChecksum(need) || hasSignatures) {
			m.reportRecorded(need.Ref)
		}
	}
	return needs, err
}

// request is a digest of what is asked for, leaving out the reasons. Locks hold it, so neither
// its form nor that of a Ref or a setting may change.
func (s set) request() string {
	asked := append([]string(nil), s.settings...)
	for _, need := range s.needs {
		asked = append(asked, need.Ref, need.Checksum)
	}
	data, _ := json.Marshal(asked) // strings always encode
	return store.Describe(data).Digest
}

// setError puts a set's name before each of its failures, whose further lines are indented.
type setError struct {
	name  string
	cause error
}

var failureLine = regexp.MustCompile(`(?m)^\S`)

func (e setError) Error() string {
	return failureLine.ReplaceAllString(e.cause.Error(), e.name+": $0")
}

func (e setError) Unwrap() error { return e.cause }

func (m *Mirror) lockSet(ctx context.Context, s set, lock *manifests.Lock) error {
	if s.annotate != nil {
		s.annotate(lock)
	}
	artifacts, err := m.resolveSet(ctx, s)
	if err != nil {
		return setError{s.name, err}
	}
	for _, artifact := range artifacts {
		artifact.Set = s.name
		lock.Artifacts = append(lock.Artifacts, artifact)
	}
	if lock.Sets == nil {
		lock.Sets = map[string]string{}
	}
	lock.Sets[s.name] = s.request()
	m.recordGaps(s.name, lock)
	return nil
}

func (m *Mirror) resolveSet(ctx context.Context, s set) ([]manifests.Artifact, error) {
	planned, isPlanned := m.planned.LoadAndDelete(s.name)
	if isPlanned {
		m.client.Gaps.Add(m.gapsOf(s.name)...)
		return planned.([]manifests.Artifact), nil
	}
	if m.staysPinned(s) {
		m.reportRecorded(s.name)
		return inSets(m.options.Earlier.Artifacts, s.name), nil
	}
	if m.options.Frozen {
		return nil, &NotPinnedError{Set: s.name, message: m.staleness(s)}
	}
	m.client.Log.Printf("resolving %s", s.name)
	client, done := m.pinning(s.name)
	defer done()
	return s.resolve(ctx, client)
}

// staysPinned reports whether the earlier lock's artifacts answer the set.
func (m *Mirror) staysPinned(s set) bool {
	earlier := m.options.Earlier
	return earlier != nil && !m.options.Update && earlier.Sets[s.name] == s.request()
}

// inSets returns the artifacts of the set with this name, and of those below it.
func inSets(all []manifests.Artifact, name string) (artifacts []manifests.Artifact) {
	for _, artifact := range all {
		if artifact.Set == name || strings.HasPrefix(artifact.Set, name+"/") {
			artifacts = append(artifacts, artifact)
		}
	}
	return artifacts
}
