package imagescan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pod(image, more string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{image: %q, %s}]}}\n---\n", image, more)
}

func object(apiVersion, kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: o}, spec: {%s}}\n---\n", apiVersion, kind, spec)
}

// operands returns all images of some charts but those of containers, and what is unknown.
func operands(t *testing.T, systems []string, charts ...string) (images, unknown []string) {
	var all []*Findings
	for _, chart := range charts {
		found, err := Search([]byte(chart))
		require.NoError(t, err)
		all = append(all, found)
	}
	for _, u := range AddOperands(all, systems) {
		unknown = append(unknown, strings.TrimSpace(u.Operator+" "+u.Pattern))
	}
	var found []Image
	for _, f := range all {
		found = append(found, f.Images...)
	}
	return refsOf(slices.DeleteFunc(found, Image.isContainer)), unknown
}

func TestOperatorsBringTheirOperands(t *testing.T) {
	const elastic, postgres, calico = "docker.elastic.co/", "ghcr.io/cloudnative-pg/", "operator.tigera.io/v1"
	const workloads = "{kind: ClusterRole, rules: [{resources: [deployments], verbs: [get, create]}]}\n---\n"
	const admin = "{kind: ClusterRoleBinding, roleRef: {name: cluster-admin}}"
	eck := pod(elastic+"eck/eck-operator:3.5.0", "")
	search := object("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "version: 9.1.0")
	small := "kubeletVolumePluginPath: None, flexVolumePath: None, cni: {type: AmazonVPC}"
	for name, test := range map[string]struct{ charts, images, unknown []string }{
		"defaults of a known version": {
			charts: []string{pod(postgres+"cloudnative-pg:1.30.0", "") + workloads},
			images: []string{postgres + "pgbouncer:1.25.1", postgres + "postgresql:18.4-system-trixie"},
		},
		"an object and a setting with their own images": {
			charts: []string{
				pod(postgres+"cloudnative-pg:9.0.0", "env: [{name: PGBOUNCER_IMAGE_NAME, value: 'a.io/pool:1'}]"),
				object("postgresql.cnpg.io/v1", "Cluster", "imageName: 'a.io/db:1'"),
			},
			images: []string{"a.io/db:1", "a.io/pool:1"},
		},
		"an object without its operator": {
			charts:  []string{object("postgresql.cnpg.io/v1", "Cluster", "instances: 3")},
			unknown: []string{"cloudnative-pg " + postgres + "postgresql:<postgresql>"},
		},
		"the same kind of another group": {charts: []string{object("cluster.x-k8s.io/v1", "Cluster", "")}},
		"a version that only an object has": {
			charts:  []string{eck},
			unknown: []string{"eck " + elastic + "elasticsearch/elasticsearch:<spec.version>"},
		},
		"objects in another chart": {
			charts: []string{eck, search + object("agent.k8s.elastic.co/v1", "Agent", "version: 8.19.0")},
			images: []string{elastic + "beats/elastic-agent:8.19.0", elastic + "elasticsearch/elasticsearch:9.1.0"},
		},
		"a registry in the operator's settings": {
			charts: []string{eck + `data: {eck.yaml: "container-registry: a.io\ncontainer-repository: all"}`, search},
			images: []string{"a.io/all/elasticsearch:9.1.0"},
		},
		"a registry in another object": {
			charts: []string{pod("quay.io/tigera/operator:v1.40.15", "") + object(calico, "APIServer", "") +
				object(calico, "Installation", small+", registry: a.io/, imagePath: UseDefault, imagePrefix: x-")},
			images: []string{
				"a.io/calico/x-apiserver:v3.31.7", "a.io/calico/x-kube-controllers:v3.31.7",
				"a.io/calico/x-node:v3.31.7", "a.io/calico/x-typha:v3.31.7",
			},
		},
		"a registry that depends on the version": {
			charts: []string{pod("quay.io/tigera/operator:v1.38.6", "") + object(calico, "Installation", small)},
			images: []string{"docker.io/calico/kube-controllers:v3.30.3", "docker.io/calico/node:v3.30.3", "docker.io/calico/typha:v3.30.3"},
		},
		"a right to create workloads that is not used": {
			charts: []string{pod("quay.io/cilium/operator-generic:v1.19.3", "") + workloads},
		},
		"an operand that a setting switches on": {
			charts: []string{pod("quay.io/cilium/operator-generic:v1.19.1", "") + `data: {enable-ztunnel: "true"}`},
			images: []string{"docker.io/istio/ztunnel:1.28.0-distroless"},
		},
		"an operator that has no row": {
			charts:  []string{pod("a.io/proxy:1", "") + pod("a.io/db-operator:1", "") + workloads},
			unknown: []string{"a.io/db-operator"},
		},
		"one that names its operand": {
			charts: []string{pod("a.io/db-operator:1", "args: [--db-image=a.io/db:1]") + workloads},
			images: []string{"a.io/db:1"},
		},
		"one whose objects name its operand": {
			charts: []string{
				pod("a.io/db-operator:1", "") + workloads + "{kind: CustomResourceDefinition, spec: {group: a.io, version: v1, names: {kind: DB}}}",
				object("a.io/v1", "DB", "image: 'a.io/db:1'"),
			},
			images: []string{"a.io/db:1"},
		},
		"one that adds the tags": {
			charts: []string{workloads + pod("a.io/db-operator:1",
				"env: [{name: DB_IMAGE, value: db}, {name: DB_REPO_URL, value: a.io/team}, {name: AGENT_IMAGE, value: a.io/agent}]")},
			unknown: []string{"a.io/db-operator a.io/team/db:<tag>", "a.io/db-operator a.io/agent:<tag>"},
		},
		"an object that leaves the tag to an operator in another chart": {
			charts: []string{
				pod("a.io/db-operator:1", "args: [--helper-image=a.io/helper:1]") + workloads,
				object("a.io/v1", "DB", "version: v8, store: {baseImage: team/store}"),
			},
			images:  []string{"a.io/helper:1"},
			unknown: []string{"DB team/store:<tag>"},
		},
		"such an object of a kind in the table": {
			charts: []string{
				pod("a.io/prometheus-operator:v0.93.0", ""),
				object("monitoring.coreos.com/v1", "Prometheus", "baseImage: a.io/prometheus"),
			},
			images: []string{"a.io/prometheus:v3.13.1"},
		},
		"one that may do anything, and a backup tool that may too": {
			charts:  []string{pod("a.io/db-operator:1", "") + admin, pod("a.io/backup:1", "") + admin},
			unknown: []string{"a.io/db-operator"},
		},
		"one that only reads workloads": {
			charts: []string{pod("a.io/db-operator:1", "") + strings.Replace(workloads, "create", "list", 1)},
		},
	} {
		images, unknown := operands(t, nil, test.charts...)
		assert.Equal(t, test.images, images, name)
		assert.Equal(t, test.unknown, unknown, name)
	}
}

func TestTheGPUDriverHasAnImageForEachSystem(t *testing.T) {
	policy := func(version, more string) string {
		return object("nvidia.com/v1", "ClusterPolicy", "vfioManager: {enabled: true, image: 'a.io/vfio:1'}, "+
			"driver: {repository: a.io, image: driver, version: '"+version+"', "+more+"}")
	}
	images, unknown := operands(t, []string{"rocky-9.4", "ubuntu-24.04"}, policy("580.1", "")+policy("580.1", ""))
	assert.Equal(t, []string{"a.io/driver:580.1-rocky9", "a.io/driver:580.1-ubuntu24.04"}, images)
	assert.Empty(t, unknown)

	digest := "sha256:" + strings.Repeat("ab", 32)
	images, _ = operands(t, []string{"ubuntu-24.04"}, policy(digest, "}, sandboxWorkloads: {enabled: true"))
	assert.Equal(t, []string{"a.io/driver@" + digest, "a.io/vfio:1"}, images)

	images, unknown = operands(t, nil, policy("580.1", ""))
	assert.Empty(t, images)
	assert.Equal(t, []string{"gpu-operator a.io/driver:580.1-<os>"}, unknown)
	_, unknown = operands(t, []string{"ubuntu-24.04"}, policy("580", "usePrecompiled: true"))
	assert.Equal(t, []string{"gpu-operator a.io/driver:580-<kernel>-ubuntu24.04"}, unknown)
	_, unknown = operands(t, []string{"rhel-9"}, pod("a.io/gpu-operator:v25.10.1", "")+policy("580", ""))
	assert.Equal(t, []string{"gpu-operator a.io/driver:580-rhel9.<minor release>"}, unknown)
}

func TestEveryRowOfTheTableIsComplete(t *testing.T) {
	for _, row := range table().operators {
		require.NotEmpty(t, row.Source, row.Name)
		require.NotNil(t, row.Image.Regexp, row.Name)
		var tags []string
		for listed := range maps.Keys(row.Versions) {
			tags = append(tags, strings.Fields(listed)...)
		}
		slices.Sort(tags)
		assert.Len(t, slices.Compact(slices.Clone(tags)), len(tags), "%s lists a version twice", row.Name)
		for _, rule := range row.Operands {
			assert.True(t, rule.Assumed || len(rule.Kinds) > 0, "%s has a rule that never applies", row.Name)
			assert.NotEmpty(t, slices.Concat(rule.Images, rule.Replaces), row.Name)
		}
	}
}
