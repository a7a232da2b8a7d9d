package kubespray

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

//go:embed rules.yml
var rulesFile []byte

// rule says what a role fetches outside the download loop. Its conditions and templates
// are evaluated in that role, on the first control plane host.
type rule struct {
	Role string
	// When is the switch, and Only narrows it without being named as a cause. Both are off
	// where they read a variable that the release lacks.
	When, Only string
	// Has is a file without which the role does not fetch this.
	Has string
	// Names is an image or a URL that the role must spell so, and which this rule accounts for.
	Names string
	// Bare picks between the forms of several releases, in a tree that has no templates to tell.
	Bare string

	// Images are spelled as in the role's templates, and count only where one of those has them.
	Images []string
	// Implied are images that no template spells.
	Implied []string
	Files   []string
	// Manifest is the URL of a file to look inside as well.
	Manifest, Checksum string
	// Templates is a variable that lists the user's own manifests.
	Templates string
	Chart     *chartRule
	// Gap is for what a site cannot serve.
	Gap *gap.Gap
	// Ignore has the starts of images and URLs that the scan need not report.
	Ignore []string
}

func loadRules() (rules []rule, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(rulesFile))
	decoder.KnownFields(true)
	err = decoder.Decode(&rules)
	return rules, err
}

// activeRule is a rule whose switch is on.
type activeRule struct {
	rule
	*collector
	// role is the target as the rule's role sees it.
	role *Target
	why  string
}

func (c *collector) applyRules() {
	for _, r := range c.cluster.tree.rules {
		if r.When == "" || !c.cluster.tree.has(path.Join("roles", r.Role)) {
			continue
		}
		role, err := c.InRole(r.Role)
		if err != nil {
			c.fail(err)
			continue
		}
		a := &activeRule{rule: r, collector: c, role: role}
		if a.applies() {
			a.why = path.Base(r.Role) + ": " + strings.Join(role.causes("{{ "+r.When+" }}"), ", ")
			a.apply()
		}
	}
}

// isBare reports whether the tree has only the role's variables, and not its tasks.
func (a *activeRule) isBare() bool { return !a.cluster.tree.has(path.Join("roles", a.Role, "tasks")) }

func (a *activeRule) applies() bool {
	if !a.holds(a.When) || !a.holds(a.Only) {
		return false
	}
	isNamed := func(m mention) bool { return m.role == a.Role && m.spelling == a.Names }
	if a.Names != "" && !slices.ContainsFunc(a.cluster.tree.mentions(), isNamed) {
		return false
	}
	if a.isBare() && a.Bare != "" {
		return a.holds(a.Bare)
	}
	return a.cluster.tree.has(path.Join("roles", a.Role, a.Has))
}

func (a *activeRule) holds(condition string) bool {
	if condition == "" {
		return true
	}
	on, err := a.role.Holds(condition)
	if !readsUnknownVariable(err) {
		a.fail(err)
	}
	return on
}

// readsUnknownVariable tells a variable that nothing defines from one whose definition fails.
func readsUnknownVariable(err error) bool {
	_, inDefinition := errors.AsType[*ansible.Error](err)
	undefined, ok := errors.AsType[*jinja.UndefinedError](err)
	return ok && !inDefinition && undefined.Name != ""
}

func (a *activeRule) apply() {
	for _, spelling := range a.Images {
		a.addSpelledImage(spelling)
	}
	for _, spelling := range a.Implied {
		a.addImage(spelling, true)
	}
	for _, spelling := range a.Files {
		a.addFile(spelling)
	}
	if a.Manifest != "" {
		url := a.addFile(a.Manifest)
		a.manifests = append(a.manifests, Manifest{URL: url, Name: url, Why: a.why})
	}
	if a.Templates != "" {
		a.addTemplates()
	}
	if a.Chart != nil {
		a.addChart()
	}
	if a.Gap != nil {
		a.gaps.Add(*a.Gap)
	}
}

func (a *activeRule) failf(format string, args ...any) {
	a.fail(fmt.Errorf("%s: %w", a.why, fmt.Errorf(format, args...)))
}

// text renders a template. What is false or null is empty.
func (a *activeRule) text(template string) string { return a.render(template, false) }

// render is text for a template that may be optional. That is empty where the release lacks a variable in it.
func (a *activeRule) render(template string, optional bool) string {
	value, err := a.role.Render(template)
	if err != nil && (!optional || !readsUnknownVariable(err)) {
		a.failf("%w", a.role.explain(err))
	}
	if !jinja.Truthy(value) {
		return ""
	}
	return strings.TrimSpace(jinja.Str(value))
}

func (a *activeRule) addSpelledImage(spelling string) {
	if a.isBare() {
		a.addImage(spelling, true)
		return
	}
	for _, m := range a.cluster.tree.mentions() {
		if m.role != a.Role || m.spelling != spelling {
			continue
		}
		if image := a.addImage(spelling, false); image != "" && !strings.HasPrefix(spelling, "{{") {
			a.literals = append(a.literals, Literal{Ref: image, File: m.file, Text: m.text})
		}
	}
}

func (a *activeRule) addImage(spelling string, optional bool) string {
	image := a.render(spelling, optional)
	if image == "" {
		return ""
	}
	if _, err := layout.ParseImage(image); err != nil {
		a.failf("%w", err)
	}
	a.addNeed(manifests.Need{Kind: manifests.KindImage, Ref: image})
	return image
}

func (a *activeRule) addFile(spelling string) string {
	url := a.withoutCredentials(a.text(spelling))
	if url == "" {
		return ""
	}
	if _, err := layout.FilePath(url); err != nil {
		a.failf("%w", err)
	}
	a.addNeed(manifests.Need{Kind: manifests.KindFile, Ref: url, Checksum: strings.ToLower(a.text(a.Checksum))})
	return url
}

func (a *activeRule) withoutCredentials(url string) string {
	if secret.WithoutCredentials(url) != url {
		a.warnings = append(a.warnings, "a URL of the role "+a.Role+
			" holds credentials, which the plan leaves out; put them in .netrc for the build")
	}
	return secret.WithoutCredentials(url)
}

func (a *activeRule) addNeed(need manifests.Need) {
	need.Origin = manifests.OriginRole
	need.Why = a.why
	need.Platforms = []string{"linux/" + a.Node.Arch}
	a.needs = append(a.needs, need)
}

// covers reports whether the rule accounts for something that a role names.
func (r rule) covers(m mention) bool {
	return r.Role == m.role && (slices.Contains(r.Images, m.spelling) ||
		r.Manifest == m.spelling || r.Names == m.spelling ||
		slices.ContainsFunc(r.Ignore, func(start string) bool { return strings.HasPrefix(m.spelling, start) }))
}
