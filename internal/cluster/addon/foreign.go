package addon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// maxNamed is how many of others' objects a refusal lists for one namespace or CRD.
const maxNamed = 20

// ownership tells the objects of the addons that go from all others.
type ownership struct {
	uids     map[string]bool
	services map[string]bool
	releases []release
}

func ownershipOf(objects []live, records []record) ownership {
	own := ownership{uids: map[string]bool{}, services: map[string]bool{}}
	for _, l := range objects {
		own.uids[l.Metadata.UID] = true
		if l.Kind == "Service" {
			own.services[l.Metadata.Namespace+"/"+l.Metadata.Name] = true
		}
	}
	for _, r := range records {
		own.releases = append(own.releases, r.Releases...)
	}
	return own
}

// everyNamespace has what Kubernetes, or a service mesh, puts into each namespace.
var everyNamespace = []string{"ServiceAccount default", "ConfigMap kube-root-ca.crt", "ConfigMap istio-ca-root-cert"}

// isForeign reports whether an object with no owner is someone else's, and nothing would make it again.
func (own ownership) isForeign(l live) bool {
	meta := l.Metadata
	switch {
	case l.isAccountToken() || meta.Annotations["helm.sh/hook"] != "":
		return false
	case l.Kind == "Endpoints":
		return !own.services[meta.Namespace+"/"+meta.Name]
	case meta.Labels["owner"] == "helm":
		return !slices.Contains(own.releases, release{meta.Labels["name"], meta.Namespace})
	}
	return !slices.Contains(everyNamespace, l.Kind+" "+meta.Name)
}

// deletion is what the cluster would delete with some namespaces and CRDs.
type deletion struct {
	own        ownership
	containers []live
	// objects are those in the containers, with all their owners.
	objects objectsByUID
	// volumes are those of the whole cluster, with all their owners.
	volumes objectsByUID
	// force lets others' custom resources go with their CRD.
	force bool
}

// isForeign reports whether an object in one of the containers has to stop the removal.
func (d deletion) isForeign(l live) bool {
	switch {
	case d.own.uids[l.Metadata.UID] || l.Metadata.DeletionTimestamp != "":
		return false
	case l.isLastingVolume() || d.volumes.has(l):
		return true
	case d.force && d.isIn(kindCRD, l):
		return false
	case len(l.Metadata.OwnerReferences) > 0:
		return !d.goesWithItsOwners(l, nil)
	}
	return d.own.isForeign(l)
}

// goesWithItsOwners reports whether each chain of an object's owners ends at one that is the
// addon's, or gone, or in a container, where it is judged itself. chain has the UIDs so far.
func (d deletion) goesWithItsOwners(l live, chain []string) bool {
	if slices.Contains(chain, l.Metadata.UID) {
		return false
	}
	chain = append(slices.Clone(chain), l.Metadata.UID)
	for _, reference := range l.Metadata.OwnerReferences {
		owner, exists := d.objects[reference.UID]
		if !exists || d.own.uids[reference.UID] {
			continue
		}
		if len(owner.Metadata.OwnerReferences) > 0 {
			if !d.goesWithItsOwners(owner, chain) {
				return false
			}
		} else if !d.isIn(kindCRD, owner) && !d.isIn(kindNamespace, owner) {
			return false
		}
	}
	return true
}

// isIn reports whether a container of this kind holds the object.
func (d deletion) isIn(kind string, l live) bool {
	return slices.ContainsFunc(d.containers, func(c live) bool { return c.Kind == kind && c.contains(l.identity()) })
}

// containersAmong returns the namespaces and CRDs among some objects, as far as they are to be deleted.
func containersAmong(objects []live, going []identity) []live {
	return slices.DeleteFunc(slices.Clone(objects), func(l live) bool {
		return l.identity().stage() != definitions || !l.identity().in(going)
	})
}

// contains reports whether an object would be deleted with this namespace or CRD.
func (l live) contains(id identity) bool {
	if l.Kind == kindNamespace {
		return id.Metadata.Namespace == l.Metadata.Name
	}
	var spec struct {
		Group string
		Names struct{ Kind string }
	}
	_ = json.Unmarshal(l.Spec, &spec) // The API server has checked it.
	return id.group() == spec.Group && id.Kind == spec.Names.Kind
}

// foreignIn returns the objects of others that would be deleted with these namespaces and CRDs.
func (m *Manager) foreignIn(ctx context.Context, containers []live, own ownership) ([]live, error) {
	var crds, namespaces []string
	for _, l := range containers {
		if l.Kind == kindCRD {
			crds = append(crds, l.Metadata.Name)
		} else {
			namespaces = append(namespaces, l.Metadata.Name)
		}
	}
	found, err := m.inNamespaces(ctx, namespaces, crds)
	if err != nil {
		return nil, fmt.Errorf("cannot tell what is in the namespace %s: %w", strings.Join(namespaces, ", "), err)
	}
	if len(crds) > 0 {
		resources, err := m.get(ctx, nil, strings.Join(crds, ","), "--all-namespaces")
		if err != nil {
			return nil, err
		}
		found = append(found, resources...)
	}
	if len(found) == 0 {
		return nil, nil
	}
	d := deletion{own: own, containers: containers, force: m.Force}
	d.objects, err = m.withOwners(ctx, found, nil)
	if err != nil {
		return nil, err
	}
	d.volumes, err = m.volumesWithOwners(ctx, found)
	if err != nil {
		return nil, err
	}
	found = where(found, d.isForeign)
	isData := func(l live) bool { return isVolume(l.identity()) }
	volumes := where(found, isData)
	return append(volumes, slices.DeleteFunc(found, isData)...), nil
}

// transient resources hold nothing that anyone would miss.
var transient = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io"}

// inNamespaces lists all that namespaces hold, but for some resources.
func (m *Manager) inNamespaces(ctx context.Context, namespaces, except []string) (all []live, err error) {
	if len(namespaces) == 0 {
		return nil, nil
	}
	out, err := m.kubectl(ctx, nil, "api-resources", "--namespaced", "--verbs=list,delete", "--output=name")
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(strings.Fields(string(out)), func(resource string) bool {
		return slices.Contains(transient, resource) || slices.Contains(except, resource)
	})
	for _, namespace := range namespaces {
		found, err := m.get(ctx, nil, strings.Join(resources, ","), "--namespace="+namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// foreignError lists others' objects under the namespace or the CRDs that hold them. It is nil if there are none.
func foreignError(containers, foreign []live) error {
	if len(foreign) == 0 {
		return nil
	}
	var lines []string
	unnamed := identitiesOf(foreign)
	note := func(format string, ids []identity) {
		names := describe(ids[:min(len(ids), maxNamed)])
		if len(ids) > maxNamed {
			names = append(names, fmt.Sprintf("and %d more", len(ids)-maxNamed))
		}
		if len(ids) > 0 {
			lines = append(lines, fmt.Sprintf(format, strings.Join(names, ", ")))
		}
	}
	for _, l := range containers {
		if l.Kind == kindNamespace {
			note("its namespace would take with it %s; delete or move these first", where(unnamed, l.contains))
			unnamed = slices.DeleteFunc(unnamed, l.contains)
		}
	}
	note("its CRDs would take with them %s; delete these first", unnamed)
	return fmt.Errorf("an addon would delete objects that are not in its manifests or charts:\n%s\n"+
		"or pass --keep-data to remove the rest and keep these, or --delete-data to delete them too",
		strings.Join(lines, "\n"))
}
