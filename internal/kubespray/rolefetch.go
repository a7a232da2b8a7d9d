package kubespray

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// roleFetch is an entry of downloads that a role fetches itself, whatever the entry's switch and groups say.
type roleFetch struct {
	entry string
	kind  manifests.Kind
	when  string
	why   string
}

const (
	onControlPlane = "'kube_control_plane' in group_names"
	runsEngine     = "('k8s_cluster' in group_names or etcd_deployment_type == 'docker')"
	approvesCSRs   = "(kubelet_csr_approver_enabled | default(kubelet_rotate_server_certificates | default(false)))"
	installsChart  = "(kube_network_plugin == 'custom_cni'" +
		" and custom_cni_chart_release_name | default('') | length > 0)"
)

// runsBalancer also holds on a control plane host whose API server has another address than the tree's
// default. [Target.withDefaultBindAddress] fills that in.
const runsBalancer = inCluster + " and (not " + onControlPlane +
	" or kube_apiserver_bind_address | default(DEFAULT_BIND_ADDRESS) != DEFAULT_BIND_ADDRESS)"

// withDefaultBindAddress completes a condition with the address that the tree takes to mean all
// addresses, which is "::" since v2.28 and "0.0.0.0" before.
func (t *Target) withDefaultBindAddress(condition string) string {
	address := jinja.Value("")
	if v := t.cluster.tree.definition("kube_apiserver_bind_address"); v != nil {
		address = v.Value
	}
	return strings.ReplaceAll(condition, "DEFAULT_BIND_ADDRESS", jinja.Repr(address))
}

func roleFetches() []roleFetch {
	const file, image = manifests.KindFile, manifests.KindImage
	return []roleFetch{
		{"skopeo", file, runsEngine + " and container_manager == 'crio'", "container_manager is crio"},
		{"cri_dockerd", file, runsEngine + " and container_manager == 'docker'", "container_manager is docker"},
		{"crictl", file, runsEngine, "always"},
		{"etcd", file, onControlPlane + " and etcd_deployment_type == 'kubeadm' and container_manager != 'docker'",
			"etcdctl, as etcd_deployment_type is kubeadm"},
		{"etcd", image, onControlPlane + " and etcd_deployment_type == 'kubeadm'", "etcd_deployment_type is kubeadm"},
		{"etcd", image, "'etcd' in group_names and container_manager == 'docker'",
			"etcdctl, as container_manager is docker"},
		{"helm", file, onControlPlane + " and " + approvesCSRs, "kubelet_csr_approver_enabled"},
		{"helm", file, onControlPlane + " and " + installsChart, "custom_cni_chart_release_name"},
		{"nginx", image, runsBalancer + " and downloads.nginx.enabled", "loadbalancer_apiserver_localhost"},
		{"haproxy", image, runsBalancer + " and downloads.haproxy.enabled", "loadbalancer_apiserver_localhost"},
	}
}

// addCRIORuntime adds the OCI runtime of releases whose CRI-O role depends on the runtime's role.
func (c *collector) addCRIORuntime(downloads []Download) {
	const role = "container-engine/cri-o"
	if on, _ := c.Holds(runsEngine + " and container_manager == 'crio'"); !on { // The table reports a failure.
		return
	}
	tree := c.cluster.tree
	meta, err := fs.ReadFile(tree.dir.FS, "roles/"+role+"/meta/main.yml")
	// With no dependencies to read, it is the first runtime.
	// CRI-O brings its own since kubeadm has its own repository.
	runtimes := tree.definition("crio_runtimes")
	if err != nil && runtimes != nil && tree.definition("kubeadm_image_repo") == nil {
		if list, _ := jinja.AsList(runtimes.Value); len(list) > 0 {
			meta = []byte("role: container-engine/" + (&fields{dict: list[0]}).text("name"))
		}
	}
	for _, d := range downloads {
		if (d.Name == "runc" || d.Name == "crun") && strings.Contains(string(meta), "role: container-engine/"+d.Name) {
			c.add(d, manifests.OriginRole, "downloads."+d.Name+": container_manager is crio")
		}
	}
}

func (c *collector) addRoleFetches(downloads []Download) {
	if c.cluster.tree.groups != modernGroups() {
		return
	}
	c.addCRIORuntime(downloads)
	for _, fetch := range roleFetches() {
		at := slices.IndexFunc(downloads, func(d Download) bool { return d.Name == fetch.entry })
		if at < 0 {
			continue
		}
		applies, err := c.Holds(c.withDefaultBindAddress(fetch.when))
		c.fail(err)
		if d := downloads[at]; applies {
			if d.Name == "etcd" && d.Container && fetch.kind == manifests.KindFile {
				// The entry now stands for the image, and kubespray fetches the archive unverified.
				d.sha256 = ""
				d.checksum = c.etcdChecksum()
			}
			d.Container = fetch.kind == manifests.KindImage
			c.add(d, manifests.OriginRole, "downloads."+d.Name+": "+fetch.why)
		}
	}
}

func (c *collector) etcdChecksum() string {
	checksum, _ := c.Text("etcd_binary_checksum") // The release needs none.
	checksum = "sha256:" + strings.TrimPrefix(checksum, "sha256:")
	if checksumForm.MatchString(checksum) {
		return checksum
	}
	return ""
}
