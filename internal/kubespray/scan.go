package kubespray

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// Finding is an image or a URL that a role names, and that no rule plans.
type Finding struct {
	// Need has the name with its variables filled in, where they are known.
	Need manifests.Need
	// Gap is for a bundle that lacks it.
	Gap gap.Gap
}

// ScanGalaxy searches the Galaxy role or the collection's roles at the root of fsys.
// Nothing else evaluates such a role, so what its defaults name counts too.
func ScanGalaxy(name string, fsys fs.FS) (findings []Finding, err error) {
	inv, err := ansible.LoadInventory(nil)
	if err != nil {
		return nil, err
	}
	inv.Add("any", "host")
	play, err := ansible.NewPlay(inv, "any", ansible.Dir{}, nil)
	if err != nil {
		return nil, err
	}
	dir := ansible.Dir{FS: fsys, Source: ansible.FromRole}
	scopes := map[string]*ansible.Scope{}
	for _, m := range findMentions(fsys, ".", true) {
		if scopes[m.role] == nil {
			// Without its variables, a name stays as it is written.
			defaults, _ := dir.LoadMain(path.Join(m.role, "defaults"))
			vars, _ := dir.LoadMain(path.Join(m.role, "vars"))
			scopes[m.role] = play.Scope("host", ansible.Context{Defaults: []ansible.Vars{defaults.Vars, vars.Vars}})
		}
		need := m.need(scopes[m.role])
		m.spelling = need.Ref
		m.role = path.Join(name, m.role)
		findings = append(findings, Finding{need, m.gap("Galaxy's " + name)})
	}
	return findings, nil
}

// Scan searches the tasks and templates of the cluster's tree.
func (c *Cluster) Scan() (findings []Finding) {
	first := c.FirstTarget()
	for _, m := range c.tree.uncovered() {
		role, _ := first.InRole(m.role) // Without its variables, a name stays as it is written.
		findings = append(findings, Finding{m.need(cmp.Or(role, first).Scope), m.gap("kubespray")})
	}
	return findings
}

// Spelled returns the images and URLs that a script, playbook or template writes out in full.
func Spelled(content string) (needs []manifests.Need) {
	for _, m := range mentionsIn(content) {
		if !strings.Contains(m.text, "{{") && !strings.Contains(m.text, "$") && !strings.HasSuffix(m.text, ":") {
			needs = append(needs, manifests.Need{Kind: m.kind, Ref: m.text})
		}
	}
	return needs
}

// uncovered returns the mentions that neither the download loop nor a rule accounts for.
func (t *Tree) uncovered() []mention {
	downloads := t.definition("downloads").Value
	var inLoop []string
	for _, name := range keysOf(downloads) {
		entry := fields{dict: downloads}
		image := entry.text(name, "repo") + ":" + entry.text(name, "tag")
		inLoop = append(inLoop, normalizeBraces(image), normalizeBraces(entry.text(name, "url")))
	}
	return slices.DeleteFunc(slices.Clone(t.mentions()), func(m mention) bool {
		return slices.Contains(inLoop, m.spelling) ||
			slices.ContainsFunc(t.rules, func(r rule) bool { return r.covers(m) })
	})
}

func (m mention) need(scope *ansible.Scope) manifests.Need {
	need := manifests.Need{Kind: m.kind, Ref: m.spelling}
	if value, err := scope.Render(m.spelling); err == nil {
		need.Ref = jinja.Str(value)
	}
	return need
}

func (m mention) gap(owner string) gap.Gap {
	name := secret.Redact(m.spelling)
	place := fmt.Sprintf("%s: %s:%d", owner, m.file, m.line)
	switch m.kind {
	case manifests.KindImage:
		return gap.Gap{
			ID:   "unplanned-image:" + m.role + ":" + name,
			What: fmt.Sprintf("%s names the image %s, which the bundle lacks", place, name),
			Fix:  "if your cluster runs it, add it under extra.images",
		}
	case manifests.KindFile:
		return gap.Gap{
			ID:   "unplanned-url:" + m.role + ":" + name,
			What: fmt.Sprintf("%s names the URL %s, which the bundle lacks", place, name),
			Fix:  "if it is fetched, add it under extra.files and point the role at the site",
		}
	}
	return NotSearched(path.Join(m.role, m.file), name, "make the file readable")
}

// NotSearched is the gap for a chart, a manifest or a file whose images could not be listed.
func NotSearched(name, cause, fix string) gap.Gap {
	name = secret.Redact(name)
	cause = secret.Redact(cause)
	return gap.Gap{
		ID:   "not-searched:" + name,
		What: fmt.Sprintf("%s could not be searched, so the bundle may lack what it names: %s", name, cause),
		Fix:  fix,
	}
}

// ListByHand is the fix for what only its author can search.
const ListByHand = "add its images under extra.images, then waive this"
