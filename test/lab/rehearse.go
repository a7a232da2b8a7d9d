package main

import (
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/rehearsal"
)

//go:embed testdata/rehearse
var rehearseFiles embed.FS

// rehearse runs the real command on the cluster's bundle, and fails unless that exits with the status.
// The lab's --keep holds the machines of a rehearsal whose verdict is not the expected one.
func (l *lab) rehearse(status int, flags ...string) (verdict rehearsal.Verdict) {
	args := []string{
		"rehearse", clusterBundle, "-i", inventoryDir, "--pub", publicKey, "--image", l.baseRoot(),
		"--cache", path.Join(l.state, "rehearse"), "--json", "--keep=" + strconv.FormatBool(l.keep),
	}
	command := l.command(l.path("spraycan"), append(args, flags...)...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGINT) }
	command.Stderr = io.MultiWriter(os.Stdout, l.log)
	output, err := command.StdoutPipe()
	l.must(errors.Join(err, command.Start()))
	decodeErr := json.NewDecoder(io.TeeReader(output, l.log)).Decode(&verdict)
	if l.keep && decodeErr == nil && verdict.Passed == (status == 0) {
		l.must(command.Cancel())
	}
	waitErr := command.Wait()
	require.NoError(l, decodeErr, "rehearse gave no verdict: %v", waitErr)
	require.Equal(l, status, command.ProcessState.ExitCode(), "%+v %+v", verdict.Findings, verdict.Failures)
	return verdict
}

func (l *lab) passRehearsal(flags ...string) rehearsal.Verdict {
	verdict := l.rehearse(0, flags...)
	l.held("%s passes, with no miss and no attempt to leave", strings.Join(append([]string{"rehearse"}, flags...), " "))
	return verdict
}

// checkPulled fails unless the pods or workloads name an image for each name, which a node then has.
func (l *lab) checkPulled(verdict rehearsal.Verdict, names ...string) {
	for _, name := range names {
		isNamed := func(image string) bool { return strings.Contains(image, "/"+name+":") }
		require.True(l, slices.ContainsFunc(verdict.Pulled, isNamed), "%s is not among %v", name, verdict.Pulled)
	}
	l.held("workloads name %s, and a node has pulled each", strings.Join(names, ", "))
}

// writeRehearseFiles puts the addons and stand-ins beside the spec.
func (l *lab) writeRehearseFiles() {
	files, err := fs.Sub(rehearseFiles, "testdata/rehearse")
	l.must(err)
	l.must(os.CopyFS(l.dir, files))
}

var oneHost = &cluster{
	name: "one-host", release: "v2.31.0", kubernetes: newerKubernetes, bundleOnly: true,
	hosts: []host{controlPlane()}, inventory: "enable_nodelocaldns: true\n", images: []imageStandIn{busybox("*")},
}

func rehearseDownloads(l *lab) {
	verdict := l.passRehearsal("--until", "downloads")
	require.Equal(l, "deploy", verdict.Phases[len(verdict.Phases)-1].Name)
}

func operatorImage() imageStandIn {
	image := busybox("operator")
	image.programs = []source{fromConda("kubernetes="+newerKubernetes, "bin/kubectl")}
	image.tools += " " + loader
	return image
}

// rehearseHiddenNeeds shows that a rehearsal finds what check cannot, and that its spec lines are the cure.
func rehearseHiddenNeeds(l *lab) {
	const (
		image = "registry.example/shop/worker:2"
		file  = "https://downloads.example/agent/debian-13/agent"
		name  = "licenses.shop.example"
	)
	l.held("check says: %s", l.builder("check", clusterBundle, "-i", inventoryDir, "--pub", publicKey))
	verdict := l.rehearse(int(fault.Missing))
	askers := map[string]string{}
	for _, finding := range verdict.Findings {
		askers[finding.Ref] = finding.String()
	}
	require.Len(l, askers, 3, "%v", askers)
	require.Equal(l, "pod shop/worker", askers[image])
	require.Equal(l, `cp1, during "Download the agent"`, askers[file])
	require.Contains(l, askers[name], "pod shop/operator-")
	l.held("rehearse exits 4, and finds %v; it prints\n%s", askers, verdict.Spec)

	l.serveFile(file, []byte("#!/bin/sh\n"))
	// The license server is inside the air gap, so its line is taken too.
	lines := strings.NewReplacer("# external:", "external:", "#   - ", "  - ").Replace(verdict.Spec)
	l.must(os.Remove(l.path(clusterBundle)))
	l.build(".", l.merge(l.clusterSpec(l.cluster.release), lines), clusterBundle)
	verdict = l.passRehearsal()
	require.Contains(l, verdict.Pulled, image)
	require.Contains(l, strings.Join(verdict.NotShown, "\n"), name+" of your own network")
	l.checkCilium(verdict)
}
