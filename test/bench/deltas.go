package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/gzips"
)

const (
	patchReleaseLimit = 6e6
	minorFactor       = 0.6
	layerFactor       = 0.1
	buildSeconds      = 120
	installSeconds    = 30
	deltaMemoryLimit  = 300e6
)

// versions are the base's and the delta's.
type versions struct{ old, next string }

func (v versions) String() string { return v.old + " → " + v.next }

var (
	patchRelease = versions{"1.32.2", "1.32.3"}
	minorRelease = versions{"1.33.4", "1.34.3"}

	kubernetes = release{
		images:   []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"},
		files:    []string{"kubelet", "kubeadm"},
		producer: gzips.Go, level: 6,
	}
)

// delta is what one delta took. Its size is the bytes of build, and layers is that of its layers when whole.
type delta struct {
	build, install sample
	layers         float64
}

func (b *bench) measurePatchRelease() error {
	d, err := b.runDelta(kubernetes, patchRelease)
	if err != nil {
		return err
	}
	name := "Kubernetes " + patchRelease.String()
	b.table.add(name, fineMegabytes(d.build.bytes), "its layers alone: "+fineMegabytes(d.layers), "",
		"≤ "+megabytes(patchReleaseLimit), d.build.bytes <= patchReleaseLimit)
	b.addDeltaCosts(name, d)
	return nil
}

// measureMinorRelease compares with a delta that cannot look inside gzip, or beyond a file's own old version.
func (b *bench) measureMinorRelease() error {
	d, err := b.runDelta(kubernetes, minorRelease)
	if err != nil {
		return err
	}
	plain := d.layers
	for _, file := range kubernetes.files {
		alone, err := b.runDelta(release{files: []string{file}}, minorRelease)
		if err != nil {
			return err
		}
		plain += alone.build.bytes
	}
	b.table.atMost("Kubernetes "+minorRelease.String(), fineMegabytes(d.build.bytes),
		"layers whole, each file patched alone: "+fineMegabytes(plain), d.build.bytes/plain, minorFactor)
	return nil
}

func (b *bench) measureProducers() error {
	for word := range strings.SplitSeq(b.levels, ",") {
		level, err := strconv.Atoi(word)
		if err != nil {
			return fmt.Errorf("-levels: %w", err)
		}
		for _, producer := range gzips.All {
			scheduler := release{images: []string{"kube-scheduler"}, producer: producer, level: level}
			d, err := b.runDelta(scheduler, patchRelease)
			if err != nil {
				return err
			}
			b.table.atMost(fmt.Sprintf("kube-scheduler %s, by %s at level %d", patchRelease, producer.Name, level),
				fineMegabytes(d.build.bytes), "its layer: "+fineMegabytes(d.layers), d.build.bytes/d.layers, layerFactor)
		}
	}
	return nil
}

// measureLargeLayer has the quick case, which gzip stores as it is, and the slow one.
func (b *bench) measureLargeLayer() error {
	for _, f := range []filler{noise, programs} {
		large := release{images: []string{"kube-apiserver"}, producer: gzips.Pgzip, level: 5, filler: f}
		d, err := b.runDelta(large, patchRelease)
		if err != nil {
			return err
		}
		name := "a layer of kube-apiserver and 1 GiB of " + f.name
		size := d.build.bytes
		b.table.atMost(name, fineMegabytes(size), "whole: "+megabytes(d.layers), size/d.layers, layerFactor)
		b.addDeltaCosts(name, d)
	}
	return nil
}

func (b *bench) addDeltaCosts(name string, d delta) {
	within := func(job string, s sample, limit float64) {
		b.table.add(job+", "+name, s.time(), "", "", fmt.Sprintf("≤ %g s", limit), s.seconds <= limit)
		b.table.memory(job+", "+name, s.memory, deltaMemoryLimit)
	}
	within("build", d.build, buildSeconds)
	within("install", d.install, installSeconds)
}

// runDelta builds and installs the old version, and then measures the next as a delta, once.
func (b *bench) runDelta(r release, v versions) (d delta, err error) {
	if err := os.MkdirAll(b.path("work"), 0o755); err != nil {
		return d, err
	}
	defer b.remove("work")
	build := []string{b.spraycan, "build", "-f", filepath.Join("work", manifests.SpecFile),
		"--cache", "work/cache", "--key", "spraycan.key"}
	for _, step := range []struct {
		version, bundle string
		flags           []string
	}{
		{v.old, "work/base.tar", nil},
		{v.next, "work/delta.tar", []string{"--since", "work/base.tar"}},
	} {
		d.layers, err = b.publishRelease(r, step.version)
		if err != nil {
			return d, err
		}
		d.build, err = b.run(slices.Concat(build, step.flags, []string{"-o", step.bundle})...)
		if err != nil {
			return d, err
		}
		d.install, err = b.install(step.bundle, "work/site")
		if err != nil {
			return d, err
		}
	}
	d.build.bytes, err = b.fileSize("work/delta.tar")
	if err != nil {
		return d, err
	}
	log.Printf("delta %s of %s: %s, for layers of %s; build %s, %s; install %s, %s", v, r,
		fineMegabytes(d.build.bytes), fineMegabytes(d.layers), d.build.time(), megabytes(d.build.memory),
		d.install.time(), megabytes(d.install.memory))
	_, err = b.run(b.spraycan, "status", "--verify", "--site", "work/site")
	return d, err
}

func fineMegabytes(bytes float64) string { return fmt.Sprintf("%.2f MB", bytes/1e6) }
