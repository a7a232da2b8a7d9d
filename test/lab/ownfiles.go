package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

// ownFiles has an addon whose image, chart and package are all on the builder's disk.
var ownFiles = &cluster{
	name: "own-files", release: "v2.31.0", kubernetes: newerKubernetes, hosts: []host{controlPlane()},
	spec:        "addons: [./shop]\n",
	beforeBuild: func(l *lab) { l.writeShop("1.0") },
}

const (
	shopAddon = `name: shop
images: [{archive: shop.tar}]
charts: [{path: chart, namespace: shop}]
nodes: [{os: debian, packages: [{path: agent.deb}]}]
`
	shopDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: shop, image: "corp.example/shop:{{ .Chart.AppVersion }}", command: [sleep, inf]}]
`
	shopChart    = "{apiVersion: v2, name: shop, version: %[1]s.0, appVersion: %[1]q}\n"
	agentControl = "Package: shop-agent\nVersion: %s\nArchitecture: all\nDepends: jq\n" +
		"Maintainer: us\nDescription: ours\n"
)

// writeShop writes a version of the addon. Its image has a large layer that stays, and a small one with the version.
func (l *lab) writeShop(version string) {
	l.write(l.path("shop/addon.yaml"), shopAddon)
	l.write(l.path("shop/chart/Chart.yaml"), fmt.Sprintf(shopChart, version))
	l.write(l.path("shop/chart/templates/shop.yaml"), shopDeployment)

	l.write(l.path("agent/DEBIAN/control"), fmt.Sprintf(agentControl, version))
	l.write(l.path("agent/usr/bin/shop-agent"), "#!/bin/sh\njq --null-input --raw-output '\"agent "+version+"\"'\n")
	l.run("chmod", "-R", "755", l.path("agent"))
	l.run("dpkg-deb", "--root-owner-group", "--build", l.path("agent"), l.path("shop/agent.deb"))

	top := l.makeLayer(imageStandIn{name: "shop-version", setup: "echo " + version + " >version"})
	image, err := mutate.AppendLayers(l.makeImage(busybox("shop")), top)
	l.must(err)
	tag, err := name.NewTag("corp.example/shop:" + version)
	l.must(err)
	l.must(tarball.WriteToFile(l.path("built.tar"), tag, image))
	// skopeo unpacks the layers, as `docker save` does.
	l.must(os.RemoveAll(l.path("shop/shop.tar")))
	saved := "docker-archive:" + l.path("shop/shop.tar") + ":" + tag.String()
	l.run("skopeo", "--insecure-policy", "copy", "docker-archive:"+l.path("built.tar"), saved)
}

func (l *lab) checkShop(version string) {
	require.Equal(l, version, l.kubectl("exec", "--namespace=shop", "deployment/shop", "--", "cat", "/version"))
	require.Equal(l, "agent "+version, l.machine("cp1").run("shop-agent"))
	require.Contains(l, l.machine("cp1").run("apt-mark", "showauto", "jq"), "jq")
	l.held("version %s runs from the archive and the chart's directory, and its .deb has brought jq", version)
}

// ownApplication checks the addon that deploy has applied, and updates it with a delta.
func ownApplication(l *lab) {
	l.checkShop("1.0")
	l.writeShop("1.1")
	l.build(".", l.clusterSpec(l.cluster.release), "delta.tar", "--since", clusterBundle)
	var diff manifests.Diff
	l.must(json.Unmarshal([]byte(l.builder("diff", "--json", clusterBundle, manifests.LockFile)), &diff))
	require.Len(l, diff.Changed, 3, "the chart, the image and the package")
	require.Less(l, diff.Carry, int64(64<<10), "the image's large layer stays out")

	l.site.install("delta.tar")
	l.spraycan("env", "update", environment, "--bundle", environment+"/2")
	l.spraycan("addon", "apply", environment)
	l.checkShop("1.1")
}
