package kubespray

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// Download is an entry of kubespray's variable downloads.
type Download struct {
	Name               string
	Enabled, Container bool
	// Groups are those whose hosts fetch it ahead of use.
	Groups []string
	// URL keeps any credentials that the inventory put in it.
	URL, Repo, Tag string
	// RawURL and RawRepo are as written, such as "{{ kubelet_download_url }}".
	RawURL, RawRepo string
	// Err is set where a value is vaulted or needs Ansible. That value is then empty.
	Err error

	// An entry has one of these: older trees give bare hex, newer ones name the algorithm.
	sha256, checksum string
	rawEnabled       string
}

// Downloads returns every entry, enabled or not, in the tree's order. Like Ansible,
// it fails when a disabled entry reads something undefined.
func (t *Target) Downloads() ([]Download, error) {
	return t.entries("downloads")
}

// entries evaluates a variable that has the form of downloads.
func (t *Target) entries(variable string) ([]Download, error) {
	entries, defined, err := t.Lookup(variable)
	if err != nil {
		return nil, t.explain(err)
	}
	if !defined {
		return nil, nil
	}
	var downloads []Download
	for _, name := range keysOf(entries) {
		entry := fields{dict: entries}
		raw := fields{dict: t.Definition(variable).Value}
		d := Download{
			Name:       name,
			Enabled:    jinja.Truthy(entry.get(name, "enabled")),
			Container:  jinja.Truthy(entry.get(name, "container")),
			Groups:     texts(entry.get(name, "groups")),
			RawURL:     raw.text(name, "url"),
			RawRepo:    raw.text(name, "repo"),
			rawEnabled: raw.text(name, "enabled"),
		}
		if entry.err != nil {
			return nil, t.explain(entry.err)
		}
		d.URL = entry.text(name, "url")
		d.Repo = entry.text(name, "repo")
		d.Tag = entry.text(name, "tag")
		d.sha256 = entry.text(name, "sha256")
		d.checksum = entry.text(name, "checksum")
		d.Err = entry.err
		downloads = append(downloads, d)
	}
	return downloads, nil
}

var (
	checksumForm = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)
	doubledV     = regexp.MustCompile(`\bvv[0-9]`)
)

// fileNeed returns the entry as a file, whatever Container says.
func (d Download) fileNeed(arch string) (manifests.Need, error) {
	url := secret.WithoutCredentials(strings.TrimSpace(d.URL))
	need := manifests.Need{Kind: manifests.KindFile, Ref: url, Checksum: d.checksum}
	if d.sha256 != "" {
		need.Checksum = "sha256:" + d.sha256
	}
	need.Checksum = strings.ToLower(strings.TrimSpace(need.Checksum))
	if err := d.check(need.Ref); err != nil {
		return need, err
	}
	if _, err := layout.FilePath(need.Ref); err != nil {
		return need, fmt.Errorf("downloads.%s: %w", d.Name, err)
	}
	switch {
	case strings.TrimPrefix(need.Checksum, "sha256:") == "0":
		return need, fmt.Errorf("downloads.%s: kubespray has the checksum 0 for %s, "+
			"which means that there is no such build for %s; "+
			"choose another version, or turn it off", d.Name, secret.Redact(need.Ref), arch)
	case need.Checksum != "" && !checksumForm.MatchString(need.Checksum):
		return need, fmt.Errorf("downloads.%s: the checksum %q is not sha256: with 64 hex digits, or sha512: with 128",
			d.Name, secret.Redact(need.Checksum))
	}
	return need, nil
}

// imageNeeds returns the reference that the loop pulls. Where that is a digest, the tag that manifests name follows.
func (d Download) imageNeeds() ([]manifests.Need, error) {
	refs := []string{d.Repo + ":" + d.Tag}
	if digest := "sha256:" + d.sha256; checksumForm.MatchString(digest) {
		refs = slices.Insert(refs, 0, d.Repo+"@"+digest)
	}
	var needs []manifests.Need
	for _, image := range refs {
		if err := d.check(image); err != nil {
			return nil, err
		}
		if _, err := layout.ParseImage(image); err != nil {
			return nil, fmt.Errorf("downloads.%s: %w", d.Name, err)
		}
		needs = append(needs, manifests.Need{Kind: manifests.KindImage, Ref: image})
	}
	return needs, nil
}

func (d Download) check(reference string) error {
	if d.Err == nil && doubledV.MatchString(reference) {
		return fmt.Errorf(`downloads.%s: %s has a "v" too many, as this kubespray adds its own; `+
			"write the version without it", d.Name, secret.Redact(reference))
	}
	return d.Err
}

// why names the entry and the variables that switch it on. One that was meant to switch it off is a gap.
func (c *collector) why(d Download) string {
	causes := c.causes(d.rawEnabled)
	for _, name := range causes {
		v := c.Definition(name)
		if v == nil || v.Source == ansible.FromRole || strings.Contains(d.rawEnabled, "bool") {
			continue
		}
		text, _ := jinja.AsString(v.Value)
		looksOff := slices.Contains([]string{"false", "no", "off"}, strings.ToLower(text))
		if looksOff && text != "False" { // Ansible turns only this text into a bool.
			c.gaps.Add(gap.Gap{
				ID:   "text-switch:" + name,
				What: fmt.Sprintf("%s is the text %q, which Ansible treats as true", name, text),
				Fix:  "write False, without quotes; after -e, write JSON such as '{\"" + name + "\": false}'",
			})
		}
	}
	return "downloads." + d.Name + ": " + strings.Join(causes, ", ")
}

// causes names the variables that make a condition hold. It shows only values that the condition itself spells.
func (t *Target) causes(condition string) []string {
	var causes, others []string
	if template, err := jinja.Parse(condition); err == nil {
		for _, name := range template.Variables() {
			value, _, _ := t.Lookup(name) // One that fails is no cause.
			text, isText := jinja.AsString(value)
			switch {
			case isText && strings.Contains(condition, "'"+text+"'"):
				causes = append(causes, name+" is "+text)
			case isText && strings.Contains(condition, name+" =="):
			case jinja.Truthy(value):
				causes = append(causes, name)
			default:
				others = append(others, name)
			}
		}
	}
	if len(causes) == 0 {
		causes = others
	}
	if len(causes) == 0 {
		return []string{"always"}
	}
	return causes
}
