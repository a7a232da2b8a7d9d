package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/store"
)

const (
	// spareImage is in the bundle, and no node pulls it during a deployment.
	spareImage = "quay.io/lab/spare:1"
	// foreignImage is of a registry that the bundle knows nothing of.
	foreignImage = "registry.example.org/lab/foreign:1"
)

// checkRemovedImage takes an image out of the site, and repairs the site by installing again.
func (l *lab) checkRemovedImage() error {
	if _, err := l.resume(controlPlane, deployed); err != nil {
		return err
	}
	return steps(
		l.removeSpareImage,
		func() error { return l.checkPullFails(spareImage) },
		func() error { return l.checkPullFails(foreignImage) },
		l.installBundle,
		l.checkNothingLeft,
	)
}

func (l *lab) removeSpareImage() error {
	image, err := l.imageFor(spareImage)
	if err != nil {
		return err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	blobs := store.New(l.path("site"))
	for _, blob := range []fmt.Stringer{digest, manifest.Config.Digest, manifest.Layers[0].Digest} {
		if err := blobs.Remove(blob.String()); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) checkPullFails(image string) error {
	began := time.Now()
	pod, _, _ := strings.Cut(filepath.Base(image), ":")
	if err := l.createPod(pod, image, controlPlane); err != nil {
		return err
	}
	if err := eventually(2*time.Minute, func() error {
		reason, err := l.kubectl("get", "pod", pod, "--output=jsonpath={.status.containerStatuses[0].state.waiting.reason}")
		if err == nil && reason != "ErrImagePull" && reason != "ImagePullBackOff" {
			return fmt.Errorf("the pull of %s has not failed: the pod's state is %q", image, reason)
		}
		return err
	}); err != nil {
		return err
	}
	took := time.Since(began).Round(time.Second)
	if err := eventually(20*time.Second, func() error {
		status, err := output(l.operate("status", "--json"))
		if err == nil && !strings.Contains(status, image) {
			return fmt.Errorf("status does not name %s", image)
		}
		return err
	}); err != nil {
		return err
	}
	l.held("a pod that needs %s fails %s after it is created, and status names the image", image, took)
	_, err := l.kubectl("delete", "pod", pod)
	return err
}

// checkRestart has the node pull an image that it has never had from a new server process.
func (l *lab) checkRestart() error {
	began := time.Now()
	m, err := l.resume(controlPlane, deployed)
	if err != nil {
		return err
	}
	if err := steps(
		func() error { return m.checkLacks(spareImage) },
		l.stopServing, l.serve,
		func() error { return l.runPod("after-the-restart", controlPlane) },
	); err != nil {
		return err
	}
	l.held("after the server's restart the node pulls and runs a new image, with nothing reconfigured")
	return l.checkSelfContained(began)
}

// checkPause removes the sandbox image under each of its names, as garbage collection would.
func (l *lab) checkPause() error {
	began := time.Now()
	m, err := l.resume(controlPlane, deployed)
	if err != nil {
		return err
	}
	const pause, images = "/pause:", "ctr -n k8s.io images"
	digest, err := output(m.ssh(images + " ls | awk '$1 ~ \"" + pause + "\" {print $3}' | grep sha256:"))
	if err != nil {
		return err
	}
	if err := steps(
		func() error {
			return m.run(images + " ls | awk '$3 == \"" + digest + "\" {print $1}' | xargs " + images + " rm --sync")
		},
		func() error { return m.checkLacks(digest) },
		func() error { return l.runPod("without-pause", controlPlane) },
		func() error { return m.run(images + " ls -q | grep -F " + pause) },
	); err != nil {
		return err
	}
	l.held("with its pause image gone, the node pulls it again unaided and starts a pod")
	return l.checkSelfContained(began)
}

// checkLacks fails if the node has an image by that name or digest.
func (m *machine) checkLacks(image string) error {
	list, err := output(m.ssh("ctr -n k8s.io images ls"))
	if err == nil && strings.Contains(list, image) {
		return fmt.Errorf("%s has %s, so it would not pull it", m.name(), image)
	}
	return err
}

func (l *lab) createPod(name, image string, n node) error {
	_, err := l.kubectl("run", name, "--image="+image, "--restart=Never", `--overrides={"spec": {"nodeName": "`+n.name()+`"}}`, "--command", "--", "true")
	return err
}

// runPod runs the spare image to its end on a node.
func (l *lab) runPod(name string, n node) error {
	if err := l.createPod(name, spareImage, n); err != nil {
		return err
	}
	_, err := l.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=5m", "pod/"+name)
	return err
}
