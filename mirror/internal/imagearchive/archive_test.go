package imagearchive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// tree is the files of an archive. A content that begins with "-> " is a link.
type tree map[string]string

func (files tree) tar() []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[name], "-> "); isLink {
			_ = w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target})
			continue
		}
		_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644})
		_, _ = w.Write([]byte(files[name]))
	}
	_ = w.Close()
	return out.Bytes()
}

func blobFile(d digest.Digest) string { return "blobs/sha256/" + d.Encoded() }

func (files tree) blob(mediaType, content string) oci.Descriptor {
	descriptor := oci.Descriptor{MediaType: mediaType, Digest: digest.FromString(content), Size: int64(len(content))}
	files[blobFile(descriptor.Digest)] = content
	return descriptor
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func layerOf(content string) string { return string(tree{"file": content}.tar()) }

func configOf(arch string, layers ...string) string {
	config := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: arch}, RootFS: oci.RootFS{Type: "layers"}}
	for _, layer := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.FromString(layer))
	}
	return encode(config)
}

// manifest adds an image with one gzip layer.
func (files tree) manifest(arch, content string) oci.Descriptor {
	plain := layerOf(content + arch)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(plain))
	_ = w.Close()
	manifest := oci.Manifest{MediaType: oci.MediaTypeImageManifest}
	manifest.SchemaVersion = 2
	manifest.Config = files.blob(oci.MediaTypeImageConfig, configOf(arch, plain))
	manifest.Layers = []oci.Descriptor{files.blob(oci.MediaTypeImageLayerGzip, packed.String())}
	descriptor := files.blob(manifest.MediaType, encode(manifest))
	descriptor.Platform = &oci.Platform{OS: "linux", Architecture: arch}
	return descriptor
}

func indexOf(children ...oci.Descriptor) string {
	index := oci.Index{MediaType: oci.MediaTypeImageIndex, Manifests: children}
	index.SchemaVersion = 2
	return encode(index)
}

func named(descriptor oci.Descriptor, name string) oci.Descriptor {
	descriptor.Annotations = map[string]string{nameAnnotation: name, oci.AnnotationRefName: name[strings.Index(name, ":")+1:]}
	return descriptor
}

// classic is as Docker before 25 and podman write it: a layer that two images share is a link.
func classic() tree {
	base, app := layerOf("base"), layerOf("app")
	return tree{
		"a/layer.tar": base, "b/layer.tar": app, "c/layer.tar": "-> ../a/layer.tar",
		"1.json": configOf("amd64", base, app), "2.json": configOf("amd64", base),
		"manifest.json": encode([]savedImage{
			{"1.json", []string{"app:1", "app:latest"}, []string{"a/layer.tar", "b/layer.tar"}},
			{"2.json", []string{"localhost/base:1"}, []string{"c/layer.tar"}},
		}),
	}
}

// docker25 is as moby's tarexport writes it, with the manifest of 25.0.0, which lists no layers.
func docker25() tree {
	files := tree{"oci-layout": `{"imageLayoutVersion":"1.0.0"}`}
	base := files.blob(oci.MediaTypeImageLayer, layerOf("base"))
	app := files.blob(oci.MediaTypeImageLayer, layerOf("app"))
	config := files.blob(oci.MediaTypeImageConfig, configOf("amd64", layerOf("base"), layerOf("app")))
	manifest := files.blob(oci.MediaTypeImageManifest, `{"schemaVersion":2,"config":`+encode(config)+`,"layers":[]}`)
	files["index.json"] = indexOf(named(manifest, "docker.io/library/app:1"))
	files["manifest.json"] = encode([]savedImage{
		{blobFile(config.Digest), []string{"app:1"}, []string{blobFile(base.Digest), blobFile(app.Digest)}},
	})
	return files
}

// buildKit is an index of two platforms, each with an attestation, as containerd's exporter writes it.
func buildKit() (files tree, top oci.Descriptor, children []oci.Descriptor) {
	files = tree{}
	for _, arch := range []string{"amd64", "arm64"} {
		image := files.manifest(arch, "app")
		statement := files.blob("application/vnd.in-toto+json", `{"about":"`+arch+`"}`)
		config := files.blob(oci.MediaTypeImageConfig, `{"architecture":"unknown","os":"unknown"}`)
		attestation := files.blob(oci.MediaTypeImageManifest,
			fmt.Sprintf(`{"schemaVersion":2,"config":%s,"layers":[%s]}`, encode(config), encode(statement)))
		attestation.Platform = &oci.Platform{OS: "unknown", Architecture: "unknown"}
		attestation.Annotations = map[string]string{attestedAnnotation: image.Digest.String()}
		children = append(children, image, attestation)
	}
	top = files.blob(oci.MediaTypeImageIndex, indexOf(children...))
	signature := files.manifest("amd64", "signature")
	signature.Annotations = map[string]string{subjectAnnotation: top.Digest.String()}
	files["index.json"] = indexOf(named(top, "corp.example/app:1"), signature)
	return files, top, children
}

func open(t testing.TB, archive []byte, name string) (map[string][]*Image, error) {
	dir := t.TempDir()
	path := filepath.Join(dir, "app.tar")
	require.NoError(t, os.WriteFile(path, archive, 0o600))
	return Open(t.Context(), path, name, dir)
}

// carry does with an archive's image all that a build does.
func carry(t testing.TB, cache *store.Store, archive []byte, name string, platforms ...string) (manifests.Artifact, error) {
	images, err := open(t, archive, name)
	if err != nil {
		return manifests.Artifact{}, err
	}
	image, err := Join(images[name])
	if err == nil {
		image, err = image.For(manifests.Need{Ref: name, Platforms: platforms})
	}
	if err == nil {
		_, _, err = image.Secrets(t.Context(), cache)
	}
	if err != nil {
		return manifests.Artifact{}, err
	}
	return image.Store(t.Context(), cache)
}

// judge has go-containerregistry check every digest, size and diff ID of an artifact.
func judge(t *testing.T, cache *store.Store, artifact manifests.Artifact) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(dir+"/blobs/sha256", 0o700))
	for _, blob := range artifact.Blobs() {
		require.NoError(t, os.Link(cache.Path(blob.Digest), filepath.Join(dir, blobFile(digest.Digest(blob.Digest)))))
	}
	top := oci.Descriptor{MediaType: artifact.MediaType, Digest: digest.Digest(artifact.Digest), Size: artifact.Size}
	require.NoError(t, os.WriteFile(dir+"/index.json", []byte(indexOf(top)), 0o600))
	index, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	assert.NoError(t, validate.Index(index))
}

func TestEveryDockerGivesTheSameImageForEver(t *testing.T) {
	for _, files := range []tree{classic(), docker25()} {
		cache := store.New(t.TempDir())
		artifact, err := carry(t, cache, files.tar(), "app:1", "linux/amd64")
		require.NoError(t, err)
		judge(t, cache, artifact)
		assert.Equal(t, "sha256:57fafc1621eb4afd23feae6006c69c89188f580ed8b2e537184611843fed651c", artifact.Digest, "locks pin this")
	}
}

func TestNames(t *testing.T) {
	images, err := open(t, classic().tar(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{"app:1", "app:latest", "localhost/base:1"}, slices.Sorted(maps.Keys(images)))

	images, err = open(t, classic().tar(), "localhost/base:1")
	require.NoError(t, err)
	assert.Len(t, images["localhost/base:1"][0].layers, 1)

	_, err = open(t, classic().tar(), "other:1")
	assert.ErrorContains(t, err, `it holds several images, and none is other:1; set `+"`name`"+` to one of ["app:1" `)

	tags := tree{}
	one, two := tags.manifest("amd64", "one"), tags.manifest("amd64", "two")
	one.Annotations = map[string]string{oci.AnnotationRefName: "1"}
	two.Annotations = map[string]string{oci.AnnotationRefName: "2"}
	tags["index.json"] = indexOf(one, two)
	_, err = open(t, tags.tar(), "")
	assert.ErrorContains(t, err, `it names no image, only the tag "1"`)
	artifact, err := carry(t, store.New(t.TempDir()), tags.tar(), "corp.example/app:2", "linux/amd64")
	require.NoError(t, err)
	assert.Equal(t, two.Digest.String(), artifact.Digest)

	tags["index.json"] = indexOf(named(one, "app:1"), named(two, "app:1"))
	_, err = carry(t, store.New(t.TempDir()), tags.tar(), "app:1", "linux/amd64")
	assert.ErrorContains(t, err, "two different images have this name and are for linux/amd64")
}

func manifestsOf(artifact manifests.Artifact) (digests []digest.Digest) {
	for _, part := range artifact.Parts {
		if part.Manifest {
			digests = append(digests, digest.Digest(part.Digest))
		}
	}
	return digests
}

func TestAnIndexKeepsItsDigestAndOnlyTheNodesPlatformsTravel(t *testing.T) {
	const name = "corp.example/app:1"
	files, top, children := buildKit()
	images, err := open(t, files.tar(), "")
	require.NoError(t, err)
	assert.Len(t, images, 1, "the signature is no image")
	cache := store.New(t.TempDir())
	artifact, err := carry(t, cache, files.tar(), name, "linux/arm64")
	require.NoError(t, err)
	assert.Equal(t, top.Digest.String(), artifact.Digest)
	assert.ElementsMatch(t, []digest.Digest{children[2].Digest, children[3].Digest}, manifestsOf(artifact))

	// Docker with containerd's store saves only what it has pulled.
	for _, child := range children[1:] {
		delete(files, blobFile(child.Digest))
	}
	artifact, err = carry(t, cache, files.tar(), name, "linux/amd64")
	require.NoError(t, err)
	assert.Equal(t, top.Digest.String(), artifact.Digest)
	_, err = carry(t, cache, files.tar(), name, "linux/amd64", "linux/arm64")
	assert.ErrorContains(t, err, "it has no linux/arm64 image, only linux/amd64")

	// A registry that wants whole indexes gets one.
	artifact, err = carry(t, cache, files.tar(), name, manifests.AllPlatforms, "linux/amd64")
	require.NoError(t, err)
	assert.Equal(t, []digest.Digest{children[0].Digest}, manifestsOf(artifact))
	judge(t, cache, artifact)
}

func TestBadArchives(t *testing.T) {
	with := func(files tree, name, content string) tree {
		files[name] = content
		return files
	}
	layout := func(edit func(files tree, image oci.Descriptor)) tree {
		files := tree{}
		image := files.manifest("amd64", "app")
		files["index.json"] = indexOf(named(image, "app:1"))
		edit(files, image)
		return files
	}
	saved := func(config string, layers ...string) string { return encode([]savedImage{{config, nil, layers}}) }
	for want, files := range map[string]tree{
		`its path "../x" leads outside`:            with(classic(), "../x", "x"),
		`its path "/etc/x" leads outside`:          with(classic(), "/etc/x", "x"),
		`its link "a/layer.tar" leads outside`:     with(classic(), "a/layer.tar", "-> ../../x"),
		`its link "b/layer.tar" leads outside`:     with(classic(), "b/layer.tar", "-> /etc/passwd"),
		`its path "../1.json" leads outside`:       with(classic(), "manifest.json", saved("../1.json")),
		`its path "/layer" leads outside`:          with(classic(), "manifest.json", saved("2.json", "/layer")),
		"it lacks its file b/layer.tar":            with(classic(), "b/layer.tar", "-> layer.tar"),
		"b/layer.tar does not match its digest":    with(classic(), "b/layer.tar", layerOf("other")),
		"its config does not list its 1 layers":    with(classic(), "manifest.json", saved("1.json", "a/layer.tar")),
		"it holds no image":                        with(classic(), "manifest.json", "[]"),
		"larger than the limit of 16 MiB":          with(classic(), "manifest.json", strings.Repeat(" ", maxDocumentSize+1)),
		"which is not a SHA-256 digest":            {"index.json": indexOf(oci.Descriptor{Digest: "sha256:../../x"})},
		"of a kind that current runtimes cannot p": {"manifest.json": `{"schemaVersion":1}`},
		"it lacks its file blobs/": layout(func(files tree, image oci.Descriptor) {
			delete(files, blobFile(image.Digest))
		}),
		"nested 4 deep": layout(func(files tree, image oci.Descriptor) {
			for range maxIndexDepth + 1 {
				image = files.blob(oci.MediaTypeImageIndex, indexOf(image))
			}
			files["index.json"] = indexOf(image)
		}),
	} {
		_, err := carry(t, store.New(t.TempDir()), files.tar(), "app:1", "linux/amd64")
		assert.ErrorContains(t, err, want)
		assert.Equal(t, strings.Contains(want, "digest") && !strings.Contains(want, "SHA"), fault.ExitCode(err) == 3, want)
	}
}

func TestALinkOutOfADirectoryIsNotFollowed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(dir+"/layout", 0o700))
	require.NoError(t, os.WriteFile(dir+"/outside", []byte(indexOf()), 0o600))
	require.NoError(t, os.Symlink("../outside", dir+"/layout/index.json"))
	_, err := Open(t.Context(), dir+"/layout", "", dir)
	assert.ErrorContains(t, err, "leads outside the directory")
}

func TestDamageIsRefusedOrChangesNothing(t *testing.T) {
	archive := docker25().tar()
	whole, err := carry(t, store.New(t.TempDir()), archive, "app:1", "linux/amd64")
	require.NoError(t, err)
	rapid.Check(t, func(r *rapid.T) {
		damaged := slices.Clone(archive)
		at := rapid.IntRange(0, len(archive)-1025).Draw(r, "at")
		isCut := rapid.Bool().Draw(r, "cut")
		if isCut {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= rapid.ByteRange(1, 255).Draw(r, "bits")
		}
		artifact, err := carry(t, store.New(t.TempDir()), damaged, "app:1", "linux/amd64")
		if isCut {
			require.Error(r, err)
		} else if err == nil {
			require.Equal(r, whole, artifact)
		}
	})
}

func TestAttachmentsOfALayoutTravelWithTheirSubject(t *testing.T) {
	files := tree{}
	referrer := func(subject oci.Descriptor) oci.Descriptor {
		manifest := oci.Manifest{MediaType: oci.MediaTypeImageManifest, ArtifactType: "a/b", Subject: &subject}
		manifest.SchemaVersion = 2
		manifest.Config = files.blob(oci.MediaTypeEmptyJSON, "{}")
		manifest.Layers = []oci.Descriptor{files.blob("a/b", "about "+subject.Digest.String())}
		return files.blob(manifest.MediaType, encode(manifest))
	}
	app, other := files.manifest("amd64", "app"), files.manifest("amd64", "other")
	sbom := referrer(app)
	ofSBOM := referrer(sbom)
	tag := "sha256-" + app.Digest.Encoded()
	signature := files.manifest("", "signature")
	list := files.blob(oci.MediaTypeImageIndex, indexOf(sbom))
	files["index.json"] = indexOf(named(app, "app:1"), named(other, "app:2"), referrer(other), sbom,
		named(signature, "app:"+tag+".sig"), named(list, "app:"+tag))
	images, err := open(t, files.tar(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{"app:1", "app:2"}, slices.Sorted(maps.Keys(images)))

	artifact, err := carry(t, store.New(t.TempDir()), files.tar(), "app:1", "linux/amd64")
	require.NoError(t, err)
	tags := map[digest.Digest]string{}
	for _, part := range artifact.Attachments() {
		tags[digest.Digest(part.Digest)] = part.Tag
	}
	assert.Equal(t, map[digest.Digest]string{signature.Digest: tag + ".sig", sbom.Digest: "", ofSBOM.Digest: ""}, tags)

	delete(files, blobFile(digest.FromString("about "+sbom.Digest.String())))
	_, err = carry(t, store.New(t.TempDir()), files.tar(), "app:1", "linux/amd64")
	assert.ErrorContains(t, err, "it lacks its file")
}
