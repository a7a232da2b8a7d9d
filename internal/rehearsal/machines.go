//go:build linux

package rehearsal

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/rehearsal/roots"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

const siteName = "spraycan-site"

// imageFor returns what the user has named for a system's root, or "".
func (r *rehearsal) imageFor(system string) (string, error) {
	var forAll string
	for _, given := range r.Images {
		name, image, hasName := strings.Cut(given, "=")
		if !hasName || strings.Contains(name, "/") {
			forAll = given
			continue
		}
		named, err := platform.NormalizeOS(name)
		if err != nil {
			return "", fault.Usage.Errorf("--image: %w", err)
		}
		if named == system {
			return image, nil
		}
	}
	return forAll, nil
}

// getRoots makes a root for each system, while there is still a way out.
func (r *rehearsal) getRoots(ctx context.Context) error {
	cache := roots.Cache{Dir: filepath.Join(r.CacheDir, "roots")}
	r.roots = map[string]string{}
	for _, host := range r.selection.hosts {
		if r.roots[host.OS] != "" {
			continue
		}
		image, err := r.imageFor(host.OS)
		if err != nil {
			return err
		}
		if image == "" && host.OS == "" {
			return fault.Usage.Errorf("the spec names no OS for %s, so the bundle has no packages for it; "+
				"name one under nodes, or pass --image with an image that has the packages", host.Name)
		}
		root, err := cache.Get(ctx, host.OS, image, io.Discard)
		if err != nil {
			return err
		}
		if root.Offline != nil {
			r.Log.Warnf("the cached root is used, as %s cannot be looked up: %v", root.Image, root.Offline)
		}
		r.progress("  " + host.Name + " is made from " + root.Image)
		r.roots[host.OS] = root.Path
	}
	return nil
}

// boot starts the site and the nodes. The site has the system of the first node.
func (r *rehearsal) boot(ctx context.Context) (err error) {
	r.key, err = NewKey()
	if err != nil {
		return err
	}
	specs := []sandbox.Spec{{Name: siteName, Address: siteAddress, Root: r.roots[r.selection.hosts[0].OS]}}
	for _, host := range r.selection.hosts {
		specs = append(specs, sandbox.Spec{
			Name: host.Name, Address: r.addresses[host.Name], Root: r.roots[host.OS],
			Files: NodeFiles(r.key, r.adaptation, host.Name),
		})
	}
	machines := make([]*sandbox.Machine, len(specs))
	failures := make([]error, len(specs))
	var booting sync.WaitGroup
	for i, spec := range specs {
		booting.Go(func() { machines[i], failures[i] = r.gap.Boot(ctx, spec) })
	}
	booting.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	r.site = machines[0]
	r.nodes = machines[1:]
	for _, node := range r.nodes {
		if pods := r.adaptation.PodRange(node.Name); pods.IsValid() {
			err = errors.Join(err, r.gap.Route(pods, node))
		}
	}
	return errors.Join(err, r.proxy.start(r.gap))
}

// hold says how to look inside, and waits for Ctrl-C.
func (r *rehearsal) hold(ctx context.Context) {
	r.Log.Printf("The machines run until Ctrl-C. To look inside:")
	for _, machine := range append([]*sandbox.Machine{r.site}, r.nodes...) {
		r.Log.Printf("  %s: %s", machine.Name, machine.ShellCommand())
	}
	r.Log.Printf("On the site, `spraycan env show %s` lists the logs, and this deploys again:", environment)
	r.Log.Printf("  spraycan deploy %s %s", environment, strings.Join(r.runArguments, " "))
	<-ctx.Done()
}
