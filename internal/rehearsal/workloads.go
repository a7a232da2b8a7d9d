package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/spraycan/spraycan/internal/layout"
)

// workloadKinds are pods, all that has a template for them, and the services that name them.
const workloadKinds = "pods,deployments.apps,daemonsets.apps,statefulsets.apps,replicasets.apps," +
	"replicationcontrollers,jobs.batch,cronjobs.batch,services"

// workload is what matters of a pod, or of an object that makes pods.
type workload struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Spec     workloadSpec
	Status   struct {
		PodIP, Phase string
		Conditions   []struct{ Type, Status string }
	}
}

type workloadSpec struct {
	Template, JobTemplate *struct{ Spec workloadSpec }

	NodeName     string
	NodeSelector map[string]string
	HostNetwork  bool

	InitContainers, Containers, EphemeralContainers []struct{ Image, ImagePullPolicy string }
	Volumes                                         []struct{ Image struct{ Reference string } }
}

func (w workload) String() string {
	return fmt.Sprintf("%s %s/%s", strings.ToLower(w.Kind), w.Metadata.Namespace, w.Metadata.Name)
}

func (w workload) podSpec() workloadSpec {
	spec := w.Spec
	for {
		inner := cmp.Or(spec.JobTemplate, spec.Template)
		if inner == nil {
			return spec
		}
		spec = inner.Spec
	}
}

// podImage is an image that a node would pull for a pod.
type podImage struct {
	// namedBy is the first pod that names it, or else the first workload.
	namedBy Asker
	// always is set if a node asks for it even when it has it.
	always bool
}

// census gathers what a cluster has had at any look.
type census struct {
	arch   string
	images map[string]podImage
	// pods are by their addresses.
	pods       map[string]Asker
	namespaces map[string]bool
	// services are by their short names, such as db.shop.
	services map[string]bool
	// states has each object in each state that it was seen in.
	states map[string]bool
}

func newCensus(arch string) *census {
	return &census{
		arch: arch, images: map[string]podImage{}, pods: map[string]Asker{},
		namespaces: map[string]bool{}, services: map[string]bool{}, states: map[string]bool{},
	}
}

// add notes objects, and reports whether any is new, or has started or become ready.
func (c *census) add(objects []workload) bool {
	before := len(c.states) + len(c.images)
	for _, w := range objects {
		isReady := slices.Contains(w.Status.Conditions, struct{ Type, Status string }{"Ready", "True"})
		c.states[fmt.Sprint(w, w.Status.Phase, isReady)] = true
		c.namespaces[w.Metadata.Namespace] = true
		if w.Kind == "Service" {
			c.services[w.Metadata.Name+"."+w.Metadata.Namespace] = true
		}
		spec := w.podSpec()
		asker := Asker{Host: spec.NodeName, Pod: w.String()}
		if w.Status.PodIP != "" && !spec.HostNetwork {
			c.pods[w.Status.PodIP] = asker
		}
		if c.runsHere(spec) {
			c.addImages(spec, asker)
		}
	}
	return len(c.states)+len(c.images) > before
}

// isService reports whether a name is the short one of a service, which leaves the cluster until the service exists.
// Where the namespace is also a public domain, such as dev, the service must have come to exist.
func (c *census) isService(name string) bool {
	labels := strings.Split(name, ".")
	namespace := labels[len(labels)-1]
	if _, isPublic := publicsuffix.PublicSuffix(namespace); !isPublic {
		return c.namespaces[namespace]
	}
	return c.services[strings.Join(labels[max(0, len(labels)-2):], ".")]
}

// runsHere is false for the variants that charts have for Windows and for other architectures.
func (c *census) runsHere(spec workloadSpec) bool {
	return cmp.Or(spec.NodeSelector["kubernetes.io/os"], "linux") == "linux" &&
		cmp.Or(spec.NodeSelector["kubernetes.io/arch"], c.arch) == c.arch
}

func (c *census) addImages(spec workloadSpec, asker Asker) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers, spec.EphemeralContainers) {
		// Istio's webhook replaces "auto" in each pod.
		if container.ImagePullPolicy != "Never" && container.Image != "auto" {
			c.addImage(container.Image, asker, container.ImagePullPolicy == "Always")
		}
	}
	for _, volume := range spec.Volumes {
		c.addImage(volume.Image.Reference, asker, false)
	}
}

func (c *census) addImage(name string, asker Asker, always bool) {
	image, err := layout.ParseImage(name)
	if err != nil {
		return // No node would ask for it.
	}
	known := c.images[image.String()]
	c.images[image.String()] = podImage{namedBy: cmp.Or(known.namedBy, asker), always: known.always || always}
}

// namerOf returns what names the image of a miss.
func (c *census) namerOf(ref string) (Asker, bool) {
	for _, name := range slices.Sorted(maps.Keys(c.images)) {
		if isSameImage(name, ref) {
			return c.images[name].namedBy, true
		}
	}
	return Asker{}, false
}

// isSameImage compares full names. A node asks for an image that has a tag and a digest by its digest alone.
func isSameImage(name, other string) bool {
	_, digest, hasDigest := strings.Cut(name, "@")
	return name == other || hasDigest && strings.HasSuffix(other, "@"+digest)
}

// registryHost returns the host in an image's full name.
func registryHost(image string) string { return image[:strings.IndexAny(image, ":/")] }
