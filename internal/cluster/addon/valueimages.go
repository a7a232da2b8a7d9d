package addon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// CheckValues fails if the values of a chosen addon cannot be used, or ask for an image that the bundle
// lacks. It needs no cluster.
func (m *Manager) CheckValues(ctx context.Context, kubeVersion string) error {
	if len(m.Values.Files) == 0 {
		return nil
	}
	end, err := m.makeScratch()
	if err != nil {
		return err
	}
	defer end()
	chosen, err := m.unpackChosen()
	if err != nil {
		return err
	}
	return m.checkValues(ctx, chosen, kubeVersion)
}

// checkValues searches the addons as a plan does, without the values and with them. Only what they add
// is looked for in the bundle, since the build has settled the rest.
func (m *Manager) checkValues(ctx context.Context, all []*unpacked, kubeVersion string) error {
	var problems []error
	for _, a := range all {
		problems = append(problems, m.takeValues(a), a.checkImageValues())
	}
	hasValues := func(a *unpacked) bool { return a.own.text != "" }
	if err := errors.Join(problems...); err != nil || !slices.ContainsFunc(all, hasValues) {
		return err
	}
	program, err := m.FindHelm()
	if err != nil {
		return err
	}
	s := &imageSearch{m: m, helm: program, kubeVersion: kubeVersion, rendered: map[string][]byte{}}
	before, err := s.search(ctx, all, false)
	if err != nil {
		return err
	}
	s.laterAPIs = before.apis
	after, err := s.search(ctx, all, true)
	if err != nil {
		return err
	}
	return errors.Join(m.checkImages(before, after), m.checkOperands(before, after))
}

// checkImageValues fails for a value that changes an image which no manifest names.
func (a *unpacked) checkImageValues() error {
	if a.own.text == "" {
		return nil
	}
	names, err := addons.ImageValues(os.DirFS(a.dir))
	for _, name := range names {
		hasTheSame := func(chart addons.Chart) bool { return helm.Repeats(chart.Values, a.own.text, name) }
		if helm.Sets(a.own.text, name) && !slices.ContainsFunc(a.Charts, hasTheSame) {
			err = errors.Join(err, fault.Missing.Errorf("the values of addon %s set %s, so it may run an image "+
				"that the bundle lacks; set that in the spec's values, and build again", a.Name, name))
		}
	}
	return err
}

// checkImages fails if the bundle lacks an image that only the values ask for.
func (m *Manager) checkImages(before, after foundImages) error {
	seen := map[string]bool{}
	for _, need := range before.needs() {
		seen[need.Ref] = true
	}
	var needs []manifests.Need
	for _, need := range after.needs() {
		if !seen[need.Ref] {
			seen[need.Ref] = true
			need.Ref = m.upstreamName(need.Ref)
			need.Platforms = m.platforms()
			needs = append(needs, need)
		}
	}
	report := coverage.CheckNeeds(m.Bundle.Lock, needs)
	if len(report.Missing) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("the environment's values ask for images that bundle %s lacks:", m.Bundle.ID())}
	for _, missing := range report.Missing {
		lines = append(lines, fmt.Sprintf("%s %s (%s)", text.Printable(missing.Ref), missing.Problem, missing.Why))
	}
	return fault.Missing.Errorf("%s\nchange the values; or list under external a registry inside the gap, "+
		"or add these lines to the spec, and build again:\n%s",
		strings.Join(lines, "\n"), strings.TrimSpace(report.SpecLines()))
}

// platforms returns those for which the bundle carries an addon's images.
func (m *Manager) platforms() (all []string) {
	for _, node := range m.Bundle.Lock.Nodes {
		all = append(all, "linux/"+node.Arch)
	}
	if all == nil {
		return []string{"linux/" + platform.DefaultArch}
	}
	return sorted.Set(all)
}

// upstreamName takes the site's address off an image, with or without the bundle's path.
func (m *Manager) upstreamName(image string) string {
	short := strings.TrimSuffix(m.imagePrefix(), "bundles/"+m.Bundle.ID()+"/")
	return strings.TrimPrefix(strings.TrimPrefix(image, m.imagePrefix()), short)
}

// checkOperands fails if the values have an operator run an image that cannot be named, and the bundle
// has none of its kind.
func (m *Manager) checkOperands(before, after foundImages) error {
	var problems []error
	for _, u := range after.unknown {
		isOld := func(old imagescan.Unknown) bool { return old.Operator == u.Operator && old.Pattern == u.Pattern }
		isSuch := func(a manifests.Artifact) bool { return imagescan.Name(a.Ref) == imagescan.Name(u.Pattern) }
		if slices.ContainsFunc(before.unknown, isOld) ||
			slices.ContainsFunc(m.Bundle.Lock.Find(manifests.KindImage), isSuch) {
			continue
		}
		problems = append(problems, fault.Missing.Errorf("with the environment's values, the operator %s "+
			"runs images that cannot be named here; set those values in the spec, and build again", u.Operator))
	}
	return errors.Join(problems...)
}
