// Package sbom describes a bundle in CycloneDX. It says only what the lock says, so a delta has
// the same SBOM as the full bundle, and no run differs from another.
package sbom

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// Write writes CycloneDX 1.6 as JSON, with a component for each artifact and addon, and for spraycan's binary.
func Write(w io.Writer, m *bundle.Manifest) error {
	components := componentsOf(m)
	var refs []string
	seen := map[string]int{}
	for i := range components {
		c := &components[i]
		c.BOMRef = c.PackageURL
		// A package for all architectures is there once for each platform.
		if seen[c.PackageURL] > 0 {
			c.BOMRef += "|" + strconv.Itoa(seen[c.PackageURL]+1)
		}
		seen[c.PackageURL]++
		refs = append(refs, c.BOMRef)
	}
	tool := cdx.Component{Type: cdx.ComponentTypeApplication, Name: "spraycan", Version: m.Spraycan}
	bom := cdx.NewBOM()
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceOID, append(m.Lock.Marshal(), m.Spraycan...)).URN()
	bom.Metadata = &cdx.Metadata{
		Component: &cdx.Component{
			BOMRef: m.ID(), Type: cdx.ComponentTypeApplication, Name: m.Name, Version: strconv.Itoa(m.Sequence),
			Properties: policyOf(m.Lock),
		},
		Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{tool}},
	}
	if len(components) > 0 {
		bom.Components = &components
		bom.Dependencies = &[]cdx.Dependency{{Ref: m.ID(), Dependencies: &refs}}
	}
	encoder := cdx.NewBOMEncoder(w, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false)
	return encoder.EncodeVersion(bom, cdx.SpecVersion1_6)
}

func componentsOf(m *bundle.Manifest) (components []cdx.Component) {
	for _, artifact := range m.Lock.Artifacts {
		components = append(components, componentOf(artifact))
	}
	for _, addon := range m.Lock.Addons {
		components = append(components, ownComponent("addon", addon.Name, addon.Version, addon.Digest))
	}
	if m.Lock.Installer != "" {
		components = append(components, ownComponent("installer", "spraycan", m.Spraycan, m.Lock.Installer))
	}
	return components
}

// ownComponent describes what has no upstream.
func ownComponent(kind, name, version, digest string) cdx.Component {
	return cdx.Component{
		Type: cdx.ComponentTypeApplication, Name: name, Version: version, Hashes: hashesOf(digest),
		PackageURL: purl{"generic", "", name, version, map[string]string{"checksum": digest}}.String(),
		Properties: &[]cdx.Property{property("kind", kind)},
	}
}

func componentOf(a manifests.Artifact) cdx.Component {
	id := identify(a)
	c := cdx.Component{
		Type: cdx.ComponentType(a.Kind.Info().Component), Name: nameOf(a), Version: cmp.Or(a.Version, id.version),
		PackageURL: id.String(), Hashes: hashesOf(a.Digest), Pedigree: pedigreeOf(a),
	}
	if a.Kind.Info().PerPlatform {
		image := a.Reference()
		c.Name = cmp.Or(image.Name, c.Name)
		c.Version = cmp.Or(image.Version, a.Digest)
	}
	if sum, ok := strings.CutPrefix(a.Checksum, "sha512:"); ok && a.Kind.Info().PlainFile {
		*c.Hashes = append(*c.Hashes, cdx.Hash{Algorithm: cdx.HashAlgoSHA512, Value: sum})
	}
	c.Licenses = licensesOf(a)
	if address := cmp.Or(downloadURL(a), id.qualifiers["repository_url"]); address != "" {
		c.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeDistribution, URL: withScheme(address)}}
	} else if address := repositoryURL(a); address != "" {
		c.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeVCS, URL: address}}
	}
	properties := []cdx.Property{
		property("kind", string(a.Kind)),
		property("ref", a.Ref),
		property("origin", string(a.Origin)),
		property("why", a.Why),
	}
	for _, platform := range a.Platforms {
		properties = append(properties, property("platform", platform))
	}
	if signer := a.Signer.String(); signer != "" {
		properties = append(properties, property("signer", signer))
	}
	c.Properties = &properties
	return c
}

// licensesOf gives each license by name, as many are no SPDX expressions.
func licensesOf(a manifests.Artifact) *cdx.Licenses {
	names := a.Licenses
	if ofRPM := rpmField(a, "rpm:license"); a.Kind == manifests.KindPackage && ofRPM != "" {
		names = []string{ofRPM}
	}
	var licenses cdx.Licenses
	for _, name := range names {
		licenses = append(licenses, cdx.LicenseChoice{License: &cdx.License{Name: name}})
	}
	if licenses == nil {
		return nil
	}
	return &licenses
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "oci://" + address
}

// pedigreeOf tells a scanner that a patched kubespray is not quite the release that it is named after.
func pedigreeOf(a manifests.Artifact) *cdx.Pedigree {
	var patches []cdx.Patch
	for range a.Patches() {
		patches = append(patches, cdx.Patch{Type: cdx.PatchTypeUnofficial})
	}
	if patches == nil {
		return nil
	}
	return &cdx.Pedigree{Patches: &patches, Notes: "patched with " + strings.Join(a.Patches(), ", ")}
}

func hashesOf(digest string) *[]cdx.Hash {
	return &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: strings.TrimPrefix(digest, "sha256:")}}
}

func policyOf(lock *manifests.Lock) *[]cdx.Property {
	properties := []cdx.Property{property("site", "linux/"+lock.Site.Arch)}
	for _, exclusion := range lock.Exclude {
		excluded := strings.TrimSpace(exclusion.Ref + " " + exclusion.Arch)
		properties = append(properties, property("excluded", excluded+": "+exclusion.Reason))
	}
	for _, host := range lock.External {
		properties = append(properties, property("external", host))
	}
	for _, acceptance := range lock.Accept {
		accepted := fmt.Sprintf("%s as %s: %s", acceptance.Ref, acceptance.Checksum, acceptance.Reason)
		properties = append(properties, property("accepted", accepted))
	}
	return &properties
}

func property(name, value string) cdx.Property {
	return cdx.Property{Name: "spraycan:" + name, Value: value}
}
