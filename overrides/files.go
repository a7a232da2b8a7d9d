package overrides

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// urlVariable matches what roles download from, also outside the download loop.
var urlVariable = regexp.MustCompile(`_(download|install)_url$|^nvidia_gpu_\w+_base_url$`)

// files moves every URL to the site. An inventory seldom says what architecture a host has,
// so each definition is kept, and Ansible rewrites its result.
func (h *host) files() {
	h.section = filesSection
	h.set("spraycan_files_url", h.fileOnSite(""))
	h.set("spraycan_outside_url", text(h.outsidePattern()))
	downloads, err := h.Downloads()
	if err != nil {
		h.fail(err)
		return
	}
	entries := h.dict(h.Definition("downloads").Value)
	edited := false
	for _, d := range downloads {
		raw, _ := entries.Get(d.Name)
		entry := h.dict(raw)
		if h.moveEntry(d, entry) {
			entries.Set(d.Name, entry)
			edited = true
		}
	}
	if edited {
		table := *h.Definition("downloads")
		table.Value = entries
		h.set("downloads", h.copyOf(&table))
	}
	for _, name := range h.defaultsLike(urlVariable) {
		h.moveVariable(name)
	}
	h.downloadModes()
}

// outsidePattern matches the scheme and any credentials of a URL that is neither the site's nor external.
func (g *generator) outsidePattern() string {
	inside := []string{regexp.QuoteMeta(withoutScheme(g.ForFiles().URL))}
	for _, prefix := range g.Lock.External {
		inside = append(inside, regexp.QuoteMeta(withoutScheme(prefix)))
	}
	return `(?i)^\s*https?://([^/]*@)?(?![^/]*@|(` + strings.Join(inside, "|") + `)(/|$))`
}

var scheme = regexp.MustCompile(`(?i)^https?://`)

// withoutScheme returns a URL without scheme, credentials or a slash at the end.
func withoutScheme(url string) string {
	return strings.TrimRight(scheme.ReplaceAllString(secret.WithoutCredentials(url), ""), "/")
}

func (g *generator) fileOnSite(url string) string {
	return g.bundleURL(g.ForFiles()) + "/" + layout.FilesDir + "/" + withoutScheme(url)
}

// onSite returns an expression for the URL in a variable, moved to the site.
func onSite(name string) string {
	return name + " | regex_replace(spraycan_outside_url, spraycan_files_url)"
}

func (g *generator) isExternalFile(url string) bool {
	return g.Lock.IsExternal(manifests.Need{Kind: manifests.KindFile, Ref: strings.TrimSpace(url)})
}

func (h *host) moveVariable(name string) {
	scope := h.inRoleOf(name)
	url, _ := scope.Text(name) // What fails here is moved all the same, as Ansible may know better.
	if v := scope.Definition(name); v != nil && !h.isExternalFile(url) {
		kept := h.keep(name, withoutLogin(v.Value))
		h.set(name, "{{ "+onSite(kept)+" }}")
	}
}

// moveEntry moves an entry of downloads. It reports whether it edited the entry, as no variable could be set.
func (h *host) moveEntry(d kubespray.Download, entry *jinja.Dict) (edited bool) {
	raw, _ := entry.Get("url")
	if raw == nil {
		return false
	}
	external := h.isExternalFile(d.URL)
	edited = h.applyLogin(entry, external)
	if external {
		return edited
	}
	url, isVariable := variableOf(raw)
	if isVariable {
		h.moveVariable(url)
	} else {
		url = onSite(h.keep(d.Name+"_url", withoutLogin(raw)))
		entry.Set("url", "{{ "+url+" }}")
	}
	// Older trees pick one of an entry's mirrors in place of its URL.
	_, hasMirrors := entry.Get("mirrors")
	if hasMirrors {
		entry.Set("mirrors", []jinja.Value{"{{ " + url + " }}"})
	}
	return h.acceptChecksum(d, entry, url) || edited || hasMirrors || !isVariable
}

// acceptChecksum makes kubespray expect the bytes that the spec accepted in place of its own.
func (h *host) acceptChecksum(d kubespray.Download, entry *jinja.Dict, url string) (edited bool) {
	if !slices.Contains(h.accepted, d.Name) {
		return false
	}
	h.set("spraycan_accepted_checksums", h.digests)
	for _, key := range []string{"checksum", "sha256"} {
		filter := ""
		if key == "sha256" { // This one has only the digits.
			filter = " | replace('sha256:', '')"
		}
		raw, stated := entry.Get(key)
		if !stated {
			continue
		}
		choose := func(kept string) string {
			return "{{ spraycan_accepted_checksums.get(" + url + ", " + kept + ")" + filter + " }}"
		}
		if name, ok := variableOf(raw); ok && h.Definition(name) != nil {
			h.set(name, choose(h.keep(name, h.Definition(name).Value)))
		} else {
			entry.Set(key, choose(h.keep(d.Name+"_"+key, raw)))
			edited = true
		}
	}
	return edited
}

// acceptedDigests has the digest of each accepted file, by its URL on the site.
func (g *generator) acceptedDigests() *jinja.Dict {
	digests := jinja.NewDict()
	for _, accepted := range g.Lock.Accept {
		at := slices.IndexFunc(g.Lock.Artifacts, func(a manifests.Artifact) bool {
			return a.Kind == manifests.KindFile && a.Ref == accepted.Ref
		})
		if at >= 0 {
			digests.Set(g.fileOnSite(accepted.Ref), g.Lock.Artifacts[at].Digest)
		}
	}
	return digests
}

// downloadModes has nodes fetch for themselves where the controller would do it for them. The
// controller's own runtime has neither the mirrors nor the CA, and its cache is empty inside the gap.
func (h *host) downloadModes() {
	on := func(name string) bool {
		value, _ := h.Value(name) // One that is not defined is off.
		return h.userVariable(name) != nil && jinja.Truthy(value)
	}
	if on("download_localhost") || on("download_force_cache") && !on("download_run_once") {
		h.warnf("download_localhost, download_run_once and download_force_cache are switched off: " +
			"nodes fetch from the site, which is their cache")
		for _, name := range []string{"download_localhost", "download_run_once", "download_force_cache"} {
			h.set(name, false)
		}
	}
}
