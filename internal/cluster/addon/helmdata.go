package addon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// resourcePolicy is the annotation that has helm leave an object. An upgrade reads it from the
// object in the cluster, and an uninstall only from the release's manifest.
const resourcePolicy = "helm.sh/resource-policy"

func (o object) isSparedByHelm() bool {
	var head struct {
		Metadata struct{ Annotations map[string]string }
	}
	_ = yaml.Unmarshal(o.text, &head) // An object that cannot be read is not spared.
	return head.Metadata.Annotations[resourcePolicy] == "keep"
}

// releaseObjects returns the objects of a release's revision, of which 0 is the last.
func (m *Manager) releaseObjects(ctx context.Context, r release, revision int) ([]object, error) {
	out, err := m.helm(ctx, nil, "get", "manifest",
		"--namespace="+r.Namespace, fmt.Sprint("--revision=", revision), "--", r.Name)
	if isNoRelease(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	objects, err := split(out)
	if err != nil {
		return nil, fmt.Errorf("the manifest of the release %s: %w", r, err)
	}
	for i := range objects {
		// kubectl ignores the namespace of an object that has none.
		objects[i].Metadata.Namespace = cmp.Or(objects[i].Metadata.Namespace, r.Namespace)
	}
	return objects, nil
}

// objectsHelmMayDelete are those of a release's last revision, and of the last that succeeded, with
// which an upgrade compares.
func (m *Manager) objectsHelmMayDelete(ctx context.Context, r release) (all []object, err error) {
	out, err := m.helm(ctx, nil, "history", "--output=json", "--namespace="+r.Namespace, "--", r.Name)
	if isNoRelease(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var history []struct {
		Revision int
		Status   string
	}
	if err := json.Unmarshal(out, &history); err != nil {
		return nil, fmt.Errorf("reading helm's answer: %w", err)
	}
	for i, entry := range history {
		if entry.Status != "deployed" && i < len(history)-1 {
			continue
		}
		objects, err := m.releaseObjects(ctx, r, entry.Revision)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (m *Manager) markForHelmToKeep(ctx context.Context, ids []identity) error {
	_, err := m.kubectl(ctx, stubs(ids), "annotate", "--overwrite", "--filename=-", resourcePolicy+"=keep")
	return err
}

// protectData keeps an upgrade from deleting a release's data, namespaces and CRDs. It records them
// as the addon's earlier objects, so that those which the new chart lacks are treated as a manifest's are.
func (a *application) protectData(ctx context.Context, r release) error {
	ids, _, err := a.m.objectsOfAddons(ctx, record{Releases: []release{r}})
	if err != nil {
		return err
	}
	existing, err := a.m.lookUpWhole(ctx, ids)
	if err != nil {
		return err
	}
	data, err := a.m.dataAmong(ctx, existing)
	data = append(data, inStage(identitiesOf(existing), definitions)...)
	if err != nil || len(data) == 0 {
		return err
	}
	a.before.Objects = slices.Concat(a.before.Objects, without(data, a.before.Objects))
	if err := a.saveUnfinished(ctx); err != nil {
		return err
	}
	return a.m.markForHelmToKeep(ctx, data)
}

// takeOutOf lets objects outlive their release. It upgrades the release to a chart that has its other
// objects and its hooks as they are, so that the uninstall still runs the hooks.
func (m *Manager) takeOutOf(ctx context.Context, r release, keep []identity) error {
	ids, _, err := m.objectsOfAddons(ctx, record{Releases: []release{r}})
	keep = among(keep, ids)
	if err != nil || len(keep) == 0 {
		return err
	}
	objects, err := m.releaseObjects(ctx, r, 0)
	if err != nil {
		return err
	}
	hooks, err := m.helm(ctx, nil, "get", "hooks", "--namespace="+r.Namespace, "--", r.Name)
	if err != nil {
		return err
	}
	rest := slices.DeleteFunc(objects, func(o object) bool { return o.in(keep) })
	chart, err := m.writeLiteralChart(slices.Concat(join(rest), []byte("---\n"), hooks))
	if err != nil {
		return err
	}
	if err := m.markForHelmToKeep(ctx, keep); err != nil {
		return err
	}
	_, err = m.helm(ctx, nil, "upgrade", "--no-hooks", "--reset-values",
		"--namespace="+r.Namespace, "--", r.Name, chart)
	return err
}

// writeLiteralChart writes a chart that renders as a manifest, whatever braces that holds. Each
// document is a file of its own, as helm limits the size of one.
func (m *Manager) writeLiteralChart(manifest []byte) (string, error) {
	dir, err := os.MkdirTemp(m.scratch, "chart-")
	if err != nil {
		return "", err
	}
	files := map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: spraycan-removal, version: 0.0.0}",
		"templates/all.yaml": "{{ range .Files.Glob \"*.txt\" }}\n---\n{{ toString . }}\n{{ end }}",
	}
	for i, document := range separator.Split(string(manifest), -1) {
		files[fmt.Sprintf("%06d.txt", i)] = document
	}
	failures := []error{os.Mkdir(filepath.Join(dir, "templates"), 0o700)}
	for name, content := range files {
		failures = append(failures, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir, errors.Join(failures...)
}
