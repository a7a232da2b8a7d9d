package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/apt"
	"github.com/spraycan/spraycan/mirror/internal/chart"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/galaxy"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
	"github.com/spraycan/spraycan/mirror/internal/pypi"
	"github.com/spraycan/spraycan/mirror/internal/rpm"
)

// The names of sets in a lock. Those of packages are like "apt/debian-12/amd64".
const (
	pythonSet = "python"
	galaxySet = "galaxy"
)

// Requests lists what is asked of the solvers, before dependencies. It fetches nothing, and reports
// the gaps that the earlier lock has for what stays pinned.
func (m *Mirror) Requests(wants Wants) ([]manifests.Need, error) {
	sets, _, err := m.sets(wants)
	var needs []manifests.Need
	for _, set := range sets {
		needs = append(needs, set.needs...)
		if m.staysPinned(set) {
			m.reportRecorded(set.name)
		}
	}
	for _, need := range wants.Downloads {
		if _, isPinned := m.earlier(need); isPinned && hasNoChecksum(need) {
			m.reportRecorded(need.Ref)
		}
	}
	return needs, err
}

// sets also returns the controller's Python.
func (m *Mirror) sets(wants Wants) (sets []set, python string, err error) {
	for _, packages := range wants.Packages {
		sets = append(sets, m.packageSet(packages))
	}
	request := pypi.Request{Requirements: wants.Requirements, Extra: m.spec.Extra.Python, Controller: m.spec.Controller, Arch: m.spec.Site.Arch}
	python, wheels, err := pypi.Plan(request)
	if python != "" {
		sets = append(sets, set{
			name: pythonSet, needs: wheels, settings: []string{python, request.Arch, secret.WithoutCredentials(request.Controller.Index)},
			resolve: func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
				return pypi.Lock(ctx, client, request)
			},
		})
	}
	if err != nil || m.spec.Galaxy == "" {
		return sets, python, err
	}
	content, _, err := m.planGalaxy()
	return append(sets, content), python, err
}

func (m *Mirror) packageSet(p Packages) set {
	request := distro.Request{Node: p.Node, Dir: m.spec.Dir, Wanted: p.Needs, Optional: p.Optional, Repos: p.Repos}
	s, lock := set{name: string(p.Node.Packaging()) + "/" + p.Node.Platform(), needs: p.Needs}, apt.Lock
	s.settings = slices.Sorted(slices.Values(p.Optional))
	for _, repo := range slices.Concat(p.Node.Repos, p.Repos) {
		s.settings = append(s.settings, fmt.Sprint(secret.WithoutCredentials(repo.URL), repo.Suites, repo.Components))
		if p.Node.Packaging() == platform.RPM { // Its vendors' keys are part of the result.
			s.settings = append(s.settings, keyring.Identify(m.spec.Dir, repo.Keys)...)
		}
	}
	if p.Node.Packaging() == platform.RPM {
		lock = rpm.Lock
	}
	s.resolve = func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
		return lock(ctx, client, request)
	}
	return s
}

// Index writes the repositories for a lock's packages, wheels, charts and Galaxy content into the
// cache, and returns their path table. It needs the lock's artifacts fetched.
func (m *Mirror) Index(lock *manifests.Lock, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	paths, cache := map[string]manifests.Blob{}, m.client.Cache
	var failures []error
	add := func(table map[string]manifests.Blob, err error) {
		maps.Copy(paths, table)
		failures = append(failures, err)
	}
	if packages := inSets(lock, string(platform.Apt)); len(packages) > 0 {
		add(apt.Index(packages, cache, signer))
	}
	if packages := inSets(lock, string(platform.RPM)); len(packages) > 0 {
		add(rpm.Index(packages, cache, signer))
	}
	add(pypi.Index(inSets(lock, pythonSet), cache))
	add(chart.Index(lock.Find(manifests.KindChart), cache))
	add(galaxy.Index(inSets(lock, galaxySet), cache))
	return paths, errors.Join(failures...)
}
