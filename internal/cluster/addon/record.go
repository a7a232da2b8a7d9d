package addon

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

const (
	recordNamespace = "kube-system"
	recordLabel     = "app.kubernetes.io/component=spraycan-addon"
)

// record is what a cluster has of an addon. It is written before the first change, so that
// whatever a failed run leaves can be removed.
type record struct {
	Name     string   `json:"name"`
	Version  string   `json:"version,omitempty"`
	Requires []string `json:"requires,omitempty"`
	// Source is the digest of the addon's directory.
	Source string `json:"source"`
	// Bundle is where the addon came from, and Content a digest of all that it took from there.
	// Records from before v0.4.0 have neither.
	Bundle  string `json:"bundle,omitempty"`
	Content string `json:"content,omitempty"`
	// Values is a salted digest of the environment's values.
	Values string `json:"values,omitempty"`
	// Inputs is a digest of all that went into the addon, and empty until it is ready.
	Inputs   string     `json:"inputs,omitempty"`
	Renamed  bool       `json:"renamed,omitempty"`
	Objects  []identity `json:"objects,omitempty"`
	Releases []release  `json:"releases,omitempty"`
	// Kept are those of the Objects that the addon no longer has, and that stay for their data.
	Kept []identity `json:"kept,omitempty"`
	// Removed is set if the kept objects are all that is left.
	Removed bool `json:"removed,omitempty"`
	// UninstallHook says that the addon has one. Records of spraycan v0.1 do not say.
	UninstallHook *bool `json:"uninstallHook,omitempty"`
}

type release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

func (r *record) result(state string) Result {
	return Result{Name: r.Name, Version: r.Version, State: state, Requires: r.Requires, Kept: describe(r.Kept)}
}

func recordName(addon string) string { return "spraycan-addon-" + addon }

func (m *Manager) readRecords(ctx context.Context) (map[string]*record, error) {
	found, err := m.get(ctx, nil, "configmaps", "--namespace="+recordNamespace, "--selector="+recordLabel)
	records := map[string]*record{}
	for _, configMap := range found {
		var data struct{ Record string }
		var r record
		outerErr := json.Unmarshal(configMap.Data, &data)
		innerErr := json.Unmarshal([]byte(data.Record), &r)
		if outerErr != nil || innerErr != nil || recordName(r.Name) != configMap.Metadata.Name {
			return nil, fmt.Errorf("%s is damaged; delete it, and apply its addon again", configMap.identity())
		}
		records[r.Name] = &r
	}
	return records, err
}

func (m *Manager) saveRecord(ctx context.Context, r record) error {
	inner, _ := json.Marshal(r) // strings always encode
	quoted, _ := json.Marshal(string(inner))
	configMap := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "ConfigMap", "data": {"record": %s},
		"metadata": {"name": %q, "namespace": %q, "labels": {"app.kubernetes.io/component": "spraycan-addon"}}}`,
		quoted, recordName(r.Name), recordNamespace)
	verb := "replace"
	if m.records[r.Name] == nil {
		verb = "create"
	}
	_, err := m.kubectl(ctx, configMap, verb, "--filename=-", "--validate=false")
	if err == nil {
		m.records[r.Name] = &r
	}
	return err
}

func (m *Manager) deleteRecord(ctx context.Context, name string) error {
	_, err := m.kubectl(ctx, nil, "delete", "configmap", recordName(name),
		"--namespace="+recordNamespace, "--ignore-not-found")
	return err
}

// content lists the digests of all that an addon takes from the bundle.
func (m *Manager) content(a *unpacked) []string {
	digests := []string{a.blob.Digest}
	for _, manifest := range a.Manifests {
		blob, _ := m.artifact(manifests.KindFile, manifest.URL) // A file of the directory is in its digest.
		digests = append(digests, blob.Digest)
	}
	for _, ref := range a.LocalFiles {
		blob, _ := m.artifact(manifests.KindFile, ref) // The spec may exclude it.
		digests = append(digests, blob.Digest)
	}
	for _, chart := range a.Charts {
		blob, _ := m.artifact(manifests.KindChart, chart.Ref()) // Applying reports one that is missing.
		digests = append(digests, blob.Digest)
	}
	return digests
}

// inputs returns a digest of all that goes into an addon but the environment's values. When either
// changes, all the steps run again.
func (m *Manager) inputs(a *unpacked, renamed bool) string {
	lines := m.content(a)
	if renamed || m.facts.docker {
		lines = append(lines, m.imagePrefix())
	}
	if a.Playbook != "" || len(a.AllPackages()) > 0 {
		lines = append(lines, fmt.Sprint(m.facts.nodes))
	}
	return digestOf(lines)
}

func digestOf(lines []string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, "\n")+"\n")))
}

// heldByOthers are the objects of all the cluster's addons but the named ones.
func (m *Manager) heldByOthers(names ...string) (ids []identity) {
	for _, r := range m.records {
		if !slices.Contains(names, r.Name) {
			ids = append(ids, r.Objects...)
		}
	}
	return ids
}
