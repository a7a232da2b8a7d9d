package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

// buildBundles builds the cluster's bundle, a delta on it and a small one, from upstreams that stop when it returns.
func (l *lab) buildBundles() error {
	releases := upstream.Start()
	defer releases.Close()
	archive, err := debian.Open(l.path("downloads", "debian"), "debian-13")
	if err != nil {
		return err
	}
	packages := httptest.NewServer(archive)
	defer packages.Close()
	fixture := new(fixture)
	defer fixture.close()
	python, err := l.servePython(fixture)
	if err != nil {
		return err
	}
	writeSpec := func() error {
		return write(l.path("work", manifests.SpecFile), fmt.Sprintf(
			"name: lab\nkubespray: {version: v2.30.0, source: %q}\ninventories: [inventory]\nnodes: [%s]\ncontroller: {index: %q}\nextra: {images: [%q]}\n%s  %s: %s\n",
			l.kubespray, archive.Node(packages.URL, "amd64"), python.URL, spareImage,
			releases.Spec(), pyindex.StandaloneReleases, python.Upstreams()[pyindex.StandaloneReleases])+
			archive.Waive(packages.URL), 0o644)
	}
	releases.AddFile(noteURL, []byte(noteContent))
	return steps(
		func() error { return emptyDir(l.path("work")) },
		func() error { return finish(l.builder("keygen")) },
		func() error { return l.writeInventory() },
		writeSpec,
		func() error { return l.publishPlan(releases, manifests.SpecFile) },
		writeSpec, // now that the upstream knows its hosts
		func() error { return finish(l.builder("lock")) },
		func() error { return l.prefetch(archive) },
		func() error { return finish(l.builder("build", "--locked", "--key", "spraycan.key", "-o", "lab.tar")) },
		func() error { return l.buildDelta(releases) },
		func() error {
			return write(l.path("work/small", manifests.SpecFile), "name: small\ncontroller: false\nextra: {files: ["+noteURL+"]}\n"+releases.Spec(), 0o644)
		},
		func() error {
			return finish(l.builder("build", "-f", "small/"+manifests.SpecFile, "--key", "spraycan.key", "-o", "small.tar"))
		},
	)
}

// builder prepares a spraycan command of the connected side. Its proxy is a closed port, so a
// request for an upstream that has no stand-in fails without leaving the machine.
func (l *lab) builder(args ...string) *exec.Cmd {
	command := l.command(l.spraycan, args...)
	command.Dir = l.path("work")
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + command.Dir,
		"http_proxy=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1",
	}
	return command
}

// servePython serves the real wheels that kubespray asks for, and conda-forge's Python in place of
// the portable one.
func (l *lab) servePython(f *fixture) (index *pyindex.Index, err error) {
	requirements, err := os.ReadFile(filepath.Join(l.kubespray, "requirements.txt"))
	if err := errors.Join(err,
		os.Setenv("PATH", l.path("conda", "bin")+":"+os.Getenv("PATH")),
		os.Setenv("SPRAYCAN_TEST_DOWNLOADS", l.path("downloads")),
	); err != nil {
		return nil, err
	}
	err = f.run(func() {
		index = pyindex.Start(f)
		index.AddReal(requirements, "3.12", "amd64")
		index.AddRealStandalone()
	})
	return index, err
}

// publishPlan serves a stand-in for each file and image that spraycan says the cluster needs. The
// lab has no list of its own, so what the plan lacks is missing in the gap.
func (l *lab) publishPlan(releases *upstream.Server, spec string) error {
	out, err := output(l.builder("plan", "--json", "-f", spec))
	if err != nil {
		return err
	}
	var plan struct {
		Artifacts []struct {
			Kind                  manifests.Kind
			Ref, Checksum, Origin string
		}
	}
	if err := json.Unmarshal([]byte(out), &plan); err != nil {
		return err
	}
	files, err := l.readFileStandIns()
	if err != nil {
		return err
	}
	var errs []error
	for _, artifact := range plan.Artifacts {
		switch file, ok := files[artifact.Checksum]; {
		case artifact.Kind == manifests.KindImage:
			errs = append(errs, l.publishImage(releases, artifact.Ref))
		case ok:
			releases.AddFile(artifact.Ref, file.content)
		case artifact.Kind == manifests.KindFile && !layout.Under(artifact.Ref, pyindex.StandaloneReleases):
			errs = append(errs, fmt.Errorf("the lab has no stand-in for %s: add one to fileStandIns", artifact.Ref))
		}
	}
	return errors.Join(errs...)
}

func (l *lab) publishImage(releases *upstream.Server, reference string) error {
	image, err := l.imageFor(reference)
	if err != nil {
		return err
	}
	_, err = releases.Push(reference, image)
	return err
}

// prefetch gets the locked packages with one run of apt, in place of one for each.
func (l *lab) prefetch(archive *debian.Archive) error {
	lock, err := manifests.LoadLock(l.path("work", manifests.LockFile))
	if err != nil {
		return err
	}
	var urls []string
	for _, artifact := range lock.Artifacts {
		if filepath.Ext(artifact.Ref) == ".deb" {
			urls = append(urls, artifact.Ref)
		}
	}
	return archive.Fetch(urls...)
}
