package bundle

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// deltaOf has old as its base, and tries a patch of it for next.
func deltaOf(t testing.TB, old, next []byte) Contents {
	contents := contentsOf(t, next, old)
	base := store.Describe(old)
	contents.Since = &Holdings{Base: Base{[]string{"prod/1"}}, Blobs: map[string]int64{base.Digest: base.Size}}
	contents.Patches = map[manifests.Blob][]manifests.Blob{store.Describe(next): {base}}
	return contents
}

func TestAPatchTravelsOnlyIfItSavesAFifth(t *testing.T) {
	all := noise(200_000)
	old := all[:100_000]
	for kept, isPatch := range map[int]bool{100_000 - 1: true, 21_000: true, 19_000: false, 0: false} {
		next := slices.Concat(old[:kept], all[100_000+kept:])
		contents := deltaOf(t, old, next)
		data, key := write(t, contents)
		warm, _ := write(t, contents)
		require.True(t, bytes.Equal(data, warm))
		require.NoError(t, verify(bytes.NewReader(data), []PublicKey{key.Public()}), "it needs no base")

		seeded := store.New(t.TempDir())
		_, err := seeded.PutBytes(old)
		require.NoError(t, err)
		m, err := Extract(bytes.NewReader(data), seeded.Dir(), func(manifests.Blob) bool { return true })
		require.NoError(t, err)
		assert.Equal(t, isPatch, m.Carried()[store.Describe(next)].IsPatch(), kept)
		assert.True(t, seeded.Has(store.Describe(next)))
	}
}

func TestAPatchOnOtherBytesFailsItsDigest(t *testing.T) {
	old := noise(10_000)
	contents := deltaOf(t, old, append(slices.Clone(old), 1))
	data, key := write(t, contents)
	old[5] ^= 1
	writeFile(t, store.New(contents.Cache).Path(contents.Lock.Artifacts[1].Digest), old)
	b, err := Open(bytes.NewReader(data), []PublicKey{key.Public()})
	require.NoError(t, err)
	b.Bases.Stores = []*store.Store{store.New(contents.Cache)}
	assert.ErrorIs(t, b.Walk(func(_ Entry, content io.Reader) error {
		_, err := io.ReadAll(content)
		return err
	}), store.ErrDamaged)
}

func TestThePredecessorIsTheNearestVersionOfTheSameFile(t *testing.T) {
	manifestOf := func(artifacts ...manifests.Artifact) *Manifest {
		return &Manifest{Lock: &manifests.Lock{Artifacts: artifacts}}
	}
	named := func(kind manifests.Kind, ref, name string, platforms ...string) manifests.Artifact {
		blob := manifests.Blob{Digest: store.Describe([]byte(ref)).Digest, Size: 1 << 20}
		return manifests.Artifact{Need: manifests.Need{Kind: kind, Ref: ref, Platforms: platforms}, Name: name, Blob: blob}
	}
	file := func(ref string) manifests.Artifact { return named(manifests.KindFile, ref, "") }
	kube := func(version, rest string) manifests.Artifact { return file("https://k/v" + version + "/" + rest) }
	held := manifestOf(
		kube("1.9.9", "amd64/kubelet"), kube("1.33.10", "amd64/kubelet"), kube("1.33.4", "amd64/kubelet"), kube("1.32.1", "amd64/kubelet"),
		kube("1.33.4", "arm64/kubelet"), kube("1.33.4", "amd64/kubeadm"), file("https://g/v2.1.0-rc.1/tool-2.1.0-rc.1.tar"),
		named(manifests.KindPackage, "main/libc6_1_amd64", "libc6", "debian-12/amd64"), named(manifests.KindPackage, "main/libc6_1_arm64", "libc6", "debian-12/arm64"),
		named(manifests.KindSource, "https://g/fork.git", ""), named(manifests.KindImage, "nginx:1", ""),
	).Holdings()
	for want, artifact := range map[string]manifests.Artifact{
		"https://k/v1.33.10/amd64/kubelet":          kube("1.34.3", "amd64/kubelet"),
		"https://k/v1.32.1/amd64/kubelet":           kube("1.32.9", "amd64/kubelet"),
		"https://k/v1.33.4/arm64/kubelet":           kube("1.34.3", "arm64/kubelet"),
		"https://g/v2.1.0-rc.1/tool-2.1.0-rc.1.tar": file("https://g/v2.1.0/tool-2.1.0.tar"),
		"main/libc6_1_arm64":                        named(manifests.KindPackage, "security/libc6_2_arm64", "libc6", "debian-12/arm64"),
		"https://g/fork.git":                        named(manifests.KindSource, "kubespray", ""),
	} {
		assert.Equal(t, want, held.Predecessors(manifestOf(artifact))[artifact.Blob][0].Ref)
	}
	assert.Empty(t, held.Predecessors(manifestOf(kube("1.34.3", "amd64/kubectl"), kube("1.33.4", "amd64/kubelet"), named(manifests.KindImage, "nginx:2", ""))))

	var latest [3]manifests.Artifact
	for i := range latest {
		latest[i] = file(fmt.Sprint("https://g/latest?", i))
		latest[i].Ref = "https://g/latest"
	}
	held = manifestOf(latest[0]).Holdings()
	held.Add(manifestOf(latest[1]), func(manifests.Blob) bool { return true })
	assert.Equal(t, latest[1].Blob, held.Predecessors(manifestOf(latest[2]))[latest[2].Blob][0].Blob, "prune frees the earlier one")
}

// manyPackages is a delta that carries nothing, with a lock whose packages have three checksums each.
func manyPackages(t testing.TB, count int) Contents {
	contents := contentsOf(t)
	contents.Lock.Installer, contents.Paths = contents.Installer.Digest, map[string]manifests.Blob{}
	for i := range count {
		blob, sums := store.Describe(fmt.Append(nil, i)), store.Describe(fmt.Append(nil, -i)).Digest[7:]
		contents.Paths[fmt.Sprintf("apt/debian-12/pool/%.12s/lib%d.deb", blob.Digest[7:], i)] = blob
		contents.Lock.Artifacts = append(contents.Lock.Artifacts, manifests.Artifact{
			Need: manifests.Need{Kind: manifests.KindPackage, Ref: fmt.Sprintf("https://example.org/pool/lib%d.deb", i)}, Blob: blob,
			Metadata: fmt.Sprintf("Package: lib%d\nMD5sum: %s\nDescription-md5: %s\nSHA256: %s\n%s", i, sums[:32], sums[32:], blob.Digest[7:], bytes.Repeat([]byte("Depends: libc6\n"), 50)),
		})
	}
	contents.Since = (&Manifest{Name: "prod", Sequence: 1, Lock: contents.Lock}).Holdings()
	return contents
}

func TestADeltaPacksALongLockAndStillNamesItsBinary(t *testing.T) {
	contents := manyPackages(t, 1500)
	data, key := write(t, contents)
	require.Greater(t, len(contents.Lock.Marshal()), 1<<20)
	assert.Less(t, len(data), 1<<19)
	b, err := Open(bytes.NewReader(data), []PublicKey{key.Public()})
	require.NoError(t, err)
	require.NoError(t, b.Verify())
	assert.True(t, b.Manifest.Lock.Equal(contents.Lock))
	assert.Equal(t, contents.Paths, b.Manifest.Paths)
	assert.Equal(t, 1, bytes.Count(b.Raw, []byte(`"installer": "`+contents.Installer.Digest)))
}

// The manifest is signed here, so that a changed one reaches the code behind the signature.
func FuzzReader(f *testing.F) {
	old := noise(minCompressible)
	patched := deltaOf(f, old, append(slices.Clone(old), 1))
	var key *Key
	for _, contents := range []Contents{contentsOf(f, make([]byte, 5000), []byte("b")), patched, manyPackages(f, 120)} {
		var data []byte
		data, key = write(f, contents)
		b, err := Open(bytes.NewReader(data), []PublicKey{key.Public()})
		require.NoError(f, err)
		body := data[headSize(int64(len(b.Raw))):]
		f.Add(b.Raw, body)
		f.Add(b.Raw, body[:len(body)/2])
		for _, swap := range [][2]string{{`"zstd"`, `"patch"`}, {`"rebuild"`, `"zstd"`}, {`"rebuild"`, `"patch"`}, {`"format": 2`, `"format": 1`}, {`"none"`, `"patch"`}, {`"size": `, `"size": -`}, {`"lock"`, `"other"`}, {`"packed": "KLUv`, `"packed": "AAAA`}} {
			f.Add(bytes.ReplaceAll(b.Raw, []byte(swap[0]), []byte(swap[1])), body)
		}
	}
	f.Fuzz(func(t *testing.T, raw, body []byte) {
		sum := sha256.Sum256(raw)
		signature, err := key.sign(nil, sum[:])
		require.NoError(t, err)
		var data bytes.Buffer
		require.NoError(t, writeEntry(&data, manifestName, int64(len(raw)), copying(bytes.NewReader(raw))))
		require.NoError(t, writeEntry(&data, signatureName, int64(len(signature)), copying(bytes.NewReader(signature))))
		data.Write(body)
		b, err := Open(&data, []PublicKey{key.Public()})
		if err != nil {
			return
		}
		b.Bases.Stores = []*store.Store{store.New(patched.Cache)}
		visited := 0
		err = b.Walk(func(entry Entry, content io.Reader) error {
			decoded, err := io.ReadAll(content)
			if visited++; err == nil {
				require.Equal(t, entry.Content(), store.Describe(decoded))
			}
			return err
		})
		if err == nil {
			require.Len(t, b.Manifest.Entries, visited)
			require.GreaterOrEqual(t, int64(len(body)), b.Manifest.bodySize())
		}
	})
}
