package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/upstream"
)

//go:embed testdata/addon
var witness embed.FS

const witnessImage = "docker.io/library/busybox:1.36.1"

// checkAddon brings a user's addon in a second bundle, and runs it on the deployed cluster.
func (l *lab) checkAddon() error {
	if err := l.buildWitness(); err != nil {
		return err
	}
	began := time.Now()
	if _, err := l.resume(controlPlane, deployed); err != nil {
		return err
	}
	// As in real use, the newest bundle's binary does the work.
	spraycan := func(args ...string) func() error {
		return func() error { return l.run(l.path("work/witness/spraycan"), args...) }
	}
	return steps(
		func() error {
			return l.run("tar", "xf", l.path("work/witness.tar"), "-C", l.path("work/witness"), "spraycan")
		},
		spraycan("install", l.path("work/witness.tar"), "--no-start"),
		spraycan("preflight", environment),
		spraycan("addon", "apply", environment, "--bundle", "witness", "--timeout", "10m"),
		l.checkWitnessRuns,
		spraycan("addon", "remove", environment, "witness"),
		func() error { return l.checkSelfContained(began) },
	)
}

// buildWitness builds the addon's bundle, from an upstream that stops when it returns.
func (l *lab) buildWitness() error {
	l.spraycan = l.path("carried", "spraycan") // The gap hides /tmp and /root, where the other may be.
	releases := upstream.Start()
	defer releases.Close()
	files, err := fs.Sub(witness, "testdata")
	if err != nil {
		return err
	}
	dir := l.path("work", "witness")
	return steps(
		func() error { return emptyDir(dir) },
		func() error { return os.CopyFS(dir, files) },
		func() error { return l.publishImage(releases, witnessImage) },
		func() error {
			return write(dir+"/"+manifests.SpecFile, "name: witness\ncontroller: false\naddons: [./addon]\n"+releases.Spec(), 0o644)
		},
		func() error {
			return finish(l.builder("build", "-f", "witness/"+manifests.SpecFile, "--key", "spraycan.key", "-o", "witness.tar"))
		},
	)
}

func (l *lab) checkWitnessRuns() error {
	pods, err := l.kubectl("--namespace=witness", "get", "pods", "--output=jsonpath={.items[*].status.phase} {.items[*].spec.containers[0].image}")
	if err != nil {
		return err
	}
	if strings.TrimSpace(pods) != "Running "+witnessImage {
		return fmt.Errorf("the addon's pods are %q", pods)
	}
	l.held("a user addon's DaemonSet runs from %s, under that name", witnessImage)
	return nil
}
