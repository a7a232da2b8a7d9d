package report

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/browser"
	"github.com/spraycan/spraycan/test/bundletest"
)

const kept, dropped = "https://a.example.org/kept", "https://a.example.org/dropped"

func first(t *testing.T) *bundletest.Bundle {
	return bundletest.New(t, bundletest.Spec{Files: map[string]string{
		kept: strings.Repeat("k", 4096), dropped: "d", "https://b.example.org/v1.0.0/tool": "old",
	}})
}

func second() bundletest.Spec {
	return bundletest.Spec{Sequence: 2, Files: map[string]string{
		kept: strings.Repeat("k", 4096), "https://b.example.org/v1.1.0/tool": strings.Repeat("n", 4096),
	}}
}

func html(t *testing.T, transfer *Transfer) string {
	var out strings.Builder
	require.NoError(t, transfer.WriteHTML(&out))
	return out.String()
}

func TestPageInChromiumKeepsHostileTextAsText(t *testing.T) {
	t.Parallel()
	var shown []string
	hostile := func(label string) string {
		shown = append(shown, browser.Hostile(label))
		return browser.Hostile(label)
	}
	base, spec := first(t), second()
	spec.Since, spec.Spraycan = base, hostile("spraycan")
	spec.Edit = func(lock *manifests.Lock, put func([]byte) manifests.Blob) {
		lock.Kubespray, lock.Vars = hostile("kubespray"), manifests.Vars("a: "+hostile("vars")+"\n")
		lock.Exclude = []manifests.Exclusion{{Ref: hostile("excluded"), Reason: hostile("reason")}, {Ref: strings.Repeat("w", 900), Reason: "gpj\u202e.exe"}}
		lock.External = []string{hostile("external")}
		lock.Accept = []manifests.Acceptance{{Ref: "javascript:alert(1)", Checksum: hostile("checksum"), Reason: hostile("accepted")}}
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{
			Need: manifests.Need{Kind: manifests.KindGalaxy, Ref: hostile("ref"), Why: hostile("why"), Platforms: []string{hostile("platform")}},
			Blob: put([]byte(strings.Repeat("g", 2048))), Name: hostile("name"), Version: hostile("version"),
		})
	}
	delta := bundletest.New(t, spec)
	transfer, err := Measure(delta.Reader(), &delta.Signer, delta.Path)
	require.NoError(t, err)
	transfer.Since = base.Manifest.Lock
	document := html(t, transfer)

	page := browser.Render(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, document) }))
	assert.Equal(t, "Transfer report for prod/2", page.Title)
	for _, want := range append(shown, "gpj[U+202E].exe", "A delta on prod/1") {
		assert.Contains(t, page.Text, want)
	}
	for _, link := range page.Links {
		assert.Contains(t, page.Sections, strings.TrimPrefix(link, "#"), "every link stays in the page")
	}
	assert.Contains(t, page.Sections["signature"], "was checked. The key "+delta.Signer.Fingerprint())
	assert.Contains(t, page.Sections["identity"], fmt.Sprintf("prod.tar (%d bytes)\nsha256:%x", len(delta.Bytes), sha256.Sum256(delta.Bytes)))
	assert.Regexp(t, `a\.example\.org\s+1\s+4\.0 KiB\s+0 B\n`, page.Sections["hosts"], "the base has it")
	assert.Contains(t, page.Sections["new"], "1 added, 1 changed, 1 removed and 1 unchanged")
	assert.Contains(t, page.Sections["travels"], "v1.1.0/tool")
	assert.NotContains(t, page.Sections["travels"], kept)
	require.Len(t, page.Bars, 3, "files, Galaxy and the installer")
	assert.InDelta(t, 8192/2048, page.Bars[0]/page.Bars[1], 0.05)
}

func TestAFullBundleIsComparedOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	full := bundletest.New(t, second())
	transfer, err := Measure(full.Reader(), nil, "-")
	require.NoError(t, err)
	alone := html(t, transfer)
	assert.Contains(t, alone, "The signature was not checked")
	assert.Contains(t, alone, fmt.Sprintf("sha256:%x", sha256.Sum256(full.Bytes)))
	assert.NotContains(t, alone, "New since")
	assert.Equal(t, alone, html(t, transfer))

	transfer.Since = first(t).Manifest.Lock
	compared := html(t, transfer)
	assert.Contains(t, compared, "New since prod/1")
	assert.Contains(t, compared, dropped)
	assert.Contains(t, compared, `v1.1.0/tool <span class="tag good">new</span>`)
	assert.Equal(t, 1, strings.Count(compared, `<span class="tag good">`))
}

func TestADamagedBundleGetsNoPageThatSaysChecked(t *testing.T) {
	t.Parallel()
	b := first(t)
	_, err := Measure(b.Reader(), new(bundletest.OtherKey(t).Public()), b.Path)
	require.ErrorIs(t, err, fault.Mismatch)
	b.Bytes[len(b.Bytes)-1500] ^= 1
	_, err = Measure(b.Reader(), &b.Signer, b.Path)
	require.ErrorIs(t, err, fault.Mismatch)
}
