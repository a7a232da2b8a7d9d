package main

import (
	"embed"
	"io/fs"
	"os"

	"github.com/stretchr/testify/require"
)

//go:embed testdata/addon
var witness embed.FS

// userAddon brings a user's addon in a second bundle, and runs it on the deployed cluster.
func userAddon(l *lab) {
	const image = "docker.io/library/busybox:1.36.1"
	files, err := fs.Sub(witness, "testdata")
	l.must(err)
	l.must(os.CopyFS(l.path("witness"), files))
	l.build("witness", "name: witness\ncontroller: false\naddons: [./addon]\n", "witness.tar")
	l.site.install("witness.tar")
	l.spraycan("addon", "apply", environment, "--bundle", "witness")
	const columns = `--output=jsonpath={range .items[*]}{.status.phase} {.spec.containers[0].image}{"\n"}{end}`
	pods := l.kubectl("get", "pods", "--namespace=witness", columns)
	require.Equal(l, "Running "+image+"\nRunning "+image, pods)
	l.held("a user's DaemonSet runs on both nodes from %s, under that name", image)
	l.spraycan("addon", "remove", environment, "witness")
}
