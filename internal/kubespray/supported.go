package kubespray

import "slices"

// KubeVersions returns the versions of Kubernetes that the tree can install on every host, as it spells them.
func (c *Cluster) KubeVersions() ([]string, error) {
	hosts, err := Each(c, func(t *Target) ([]string, error) { return texts(t.kubeVersions()), nil })
	if len(hosts) == 0 {
		return nil, err
	}
	versions := hosts[0].Value
	for _, host := range hosts[1:] {
		unsupported := func(version string) bool { return !slices.Contains(host.Value, version) }
		versions = slices.DeleteFunc(versions, unsupported)
	}
	return versions, nil
}
