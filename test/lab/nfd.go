package main

import (
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// nfdVersion is the catalog's.
const nfdVersion = "0.19.0"

// nfdProgram is built as NFD's Dockerfile builds it.
func nfdProgram(name string) source {
	const module = "sigs.k8s.io/node-feature-discovery"
	return goProgram{
		pkg: module + "/cmd/" + name, version: "v" + nfdVersion, nested: module + "/api/nfd",
		linkerFlags: "-X " + module + "/pkg/version.version=v" + nfdVersion +
			" -X " + module + "/pkg/utils/hostpath.pathPrefix=/host-",
	}.build
}

func nfdImage() imageStandIn {
	return imageStandIn{
		name: "node-feature-discovery", user: "65534:65534", trials: []string{"nfd-master -version"},
		programs: []source{nfdProgram("nfd-master"), nfdProgram("nfd-worker"), nfdProgram("nfd-gc")},
	}
}

// nfdAddon runs the catalog's entry, with the chart and the programs of NFD's own module.
func nfdAddon(l *lab) {
	chart := l.packChart(l.goSource(nfdProgram("nfd-master"))+"/deployment/helm/node-feature-discovery", nfdVersion)
	l.serveChart("registry.k8s.io/nfd/charts/node-feature-discovery:"+nfdVersion, chart)
	l.build("nfd", "name: nfd\ncontroller: false\naddons: [nfd]\nextra: {files: ['"+helmURL+"']}\n", "nfd.tar")
	l.site.install("nfd.tar")

	const label = "feature.node.kubernetes.io/system-os_release.ID=debian"
	labelled := func() []string {
		return strings.Fields(l.kubectl("get", "nodes", "--selector="+label, "--output=name"))
	}
	l.spraycan("addon", "apply", environment, "--bundle", "nfd")
	l.eventually(time.Minute, func() { require.Len(l, labelled(), len(l.hosts)) })
	l.held("NFD gives every node the label %s", label)
	l.spraycan("addon", "remove", environment, "nfd")
	require.Empty(l, labelled())
	l.held("its removal runs the chart's hook, which takes the labels away")
}
