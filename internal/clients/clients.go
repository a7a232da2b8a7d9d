// Package clients finds kubectl and helm among a bundle's files, and unpacks them for this host.
// Kubespray's kubectl_localhost would fetch a node's, whose architecture need not be the site's.
package clients

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Names lists the clients.
func Names() []string { return []string{"kubectl", "helm"} }

// Version returns which release of a client for linux and arch a URL is, and "" if it is none.
func Version(client, arch, url string) string {
	pattern := `/(v[\d.]+)/bin/linux/%s/kubectl$`
	if client == "helm" {
		pattern = `/helm-(v(?:[3-9]|\d\d)[\d.]+)-linux-%s\.tar\.gz$`
	}
	if match := regexp.MustCompile(fmt.Sprintf(pattern, arch)).FindStringSubmatch(url); match != nil {
		return match[1]
	}
	return ""
}

// ExampleURL is where a client is published, with a word in place of its version.
func ExampleURL(client, arch string) string {
	if client == "helm" {
		return "https://get.helm.sh/helm-vVERSION-linux-" + arch + ".tar.gz"
	}
	return "https://dl.k8s.io/release/vVERSION/bin/linux/" + arch + "/kubectl"
}

// Versions are those to prefer. Where one is empty or not in the bundle, the newest does.
type Versions struct{ Kubectl, Helm string }

// Write puts into dir/bin those clients that the lock has.
func Write(dir string, lock *manifests.Lock, blobs *store.Store, wanted Versions) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o770); err != nil {
		return err
	}
	var failures []error
	if blob, ok := Find(lock, "kubectl", wanted.Kubectl); ok {
		failures = append(failures, link(dir, "kubectl", blob, "kubectl", func(own string) error {
			return writeProgram(filepath.Join(own, "kubectl"), blobs, blob)
		}))
	}
	if blob, ok := Find(lock, "helm", wanted.Helm); ok {
		failures = append(failures, link(dir, "helm", blob, "linux-"+runtime.GOARCH+"/helm", func(own string) error {
			return fileio.ExtractTarOnce(own, func(use func(io.Reader) error) error { return blobs.Read(blob, use) })
		}))
	}
	return errors.Join(failures...)
}

// Find returns a client for this machine's architecture: the wanted version, or else the newest.
func Find(lock *manifests.Lock, client, wanted string) (blob manifests.Blob, found bool) {
	newest := ""
	for _, file := range lock.Find(manifests.KindFile) {
		switch version := Version(client, runtime.GOARCH, file.Ref); {
		case version == "v"+strings.TrimPrefix(wanted, "v"):
			return file.Blob, true
		case semver.Compare(version, newest) > 0:
			blob = file.Blob
			newest = version
		}
	}
	return blob, newest != ""
}

// link has unpack fill a directory named after the blob, and links to the program in there.
func link(dir, client string, blob manifests.Blob, within string, unpack func(own string) error) error {
	own := fmt.Sprintf("%s-%.12s", client, strings.TrimPrefix(blob.Digest, "sha256:"))
	if err := unpack(filepath.Join(dir, own)); err != nil {
		return fmt.Errorf("unpacking %s: %w", client, err)
	}
	name := filepath.Join(dir, "bin", client)
	target := filepath.Join("..", own, within)
	if current, err := os.Readlink(name); err == nil && current == target {
		return nil
	}
	return errors.Join(os.RemoveAll(name), os.Symlink(target, name))
}

// writeProgram copies a blob to an executable file, unless that is there.
func writeProgram(path string, blobs *store.Store, blob manifests.Blob) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o770); err != nil {
		return err
	}
	return fileio.WriteAtomic(path, 0o755, func(out io.Writer) error {
		return blobs.Read(blob, func(r io.Reader) error {
			_, err := io.Copy(out, r)
			return err
		})
	})
}
