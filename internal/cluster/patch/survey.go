package patch

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Survey writes what the hosts have to a file. If a host does not answer, the file stays as it was.
func Survey(ctx context.Context, s *deploy.Session, path string) error {
	hosts, err := readHosts(ctx, s)
	if err != nil {
		return err
	}
	missed, err := s.Env().Site().Misses(time.Time{})
	if err != nil {
		return err
	}
	survey := &manifests.Survey{
		Format:      manifests.SurveyFormat,
		Environment: s.Env().Name,
		Bundle:      s.Bundle().ID(),
		Taken:       time.Now().UTC().Truncate(time.Second),
		Images:      imagesInUse(ctx, s),
		Misses:      withoutSecrets(missed),
		Packages:    groupPackages(hosts),
	}
	for _, h := range hosts {
		survey.Hosts = append(survey.Hosts, h.SurveyedHost)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.DryRun() {
		s.Log().Printf("A real run writes %s to %s", summarize(survey), path)
		return nil
	}
	if err := fileio.WriteAtomic(path, 0o644, survey.Write); err != nil {
		return err
	}
	s.Log().Printf("%s has %s; next: read it, carry it out, and list it under survey in the spec", path, summarize(survey))
	return nil
}

func summarize(survey *manifests.Survey) string {
	packages := 0
	for _, group := range survey.Packages {
		packages += len(group.Installed)
	}
	return fmt.Sprintf("%d hosts, %d packages, %d images and %d misses",
		len(survey.Hosts), packages, len(survey.Images), len(survey.Misses))
}

// imagesInUse returns the images of all pods. Nodes are surveyed before they are a cluster, and while that is down.
func imagesInUse(ctx context.Context, s *deploy.Session) []string {
	images := []string{}
	if _, err := os.Stat(s.Env().Kubeconfig()); os.IsNotExist(err) {
		return images
	}
	const everyImage = `--output=jsonpath={range .items[*].spec}{.containers[*].image} {.initContainers[*].image} {end}`
	out, err := s.RunKubectl(ctx, nil, "get", "pods", "--all-namespaces", everyImage, requestTimeout)
	if err != nil {
		s.Log().Warnf("the survey lists no images, as the cluster does not answer: %v", err)
		return images
	}
	for _, image := range sorted.Set(strings.Fields(string(out))) {
		// Kubernetes takes any text for an image, even one with a password.
		if _, err := layout.ParseImage(image); err == nil {
			images = append(images, image)
		}
	}
	return images
}

// withoutSecrets keeps what a spec could name, and drops the clients' addresses and each URL's query.
func withoutSecrets(missed []misses.Miss) []manifests.SurveyedMiss {
	kept := []manifests.SurveyedMiss{}
	for _, miss := range missed {
		ref, _, _ := strings.Cut(miss.Redacted().Ref, "?")
		surveyed := manifests.SurveyedMiss{
			Kind: miss.Kind, Ref: text.Printable(secret.Redact(ref)), Platform: text.Printable(miss.Platform),
		}
		if miss.Kind != misses.KindPath && !slices.Contains(kept, surveyed) {
			kept = append(kept, surveyed)
		}
	}
	return kept
}

// groupPackages lists each package once, so that whoever approves the file need not read it for each host.
func groupPackages(hosts []host) []manifests.PackageGroup {
	hostsWith := map[manifests.InstalledPackage][]string{}
	for _, h := range hosts {
		for _, installed := range h.packages {
			hostsWith[installed] = append(hostsWith[installed], h.Name)
		}
	}
	groups := []manifests.PackageGroup{}
	for _, installed := range slices.SortedFunc(maps.Keys(hostsWith), manifests.InstalledPackage.Compare) {
		names := hostsWith[installed]
		at := slices.IndexFunc(groups, func(g manifests.PackageGroup) bool { return slices.Equal(g.Hosts, names) })
		if at < 0 {
			at = len(groups)
			groups = append(groups, manifests.PackageGroup{Hosts: names})
		}
		groups[at].Installed = append(groups[at].Installed, installed)
	}
	slices.SortStableFunc(groups, func(a, b manifests.PackageGroup) int { return len(b.Hosts) - len(a.Hosts) })
	return groups
}
