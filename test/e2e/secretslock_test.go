package e2e

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/upstream"
)

// assertKeepsItsNumber tries the lock with an empty cache, before and after it is written again.
func (p *project) assertKeepsItsNumber() {
	p.T.Helper()
	p.build("first.tar", "--locked", "--cache", p.T.TempDir())
	p.Run("lock")
	p.build("second.tar", "--cache", p.T.TempDir())
	assert.Equal(p.T, 1, p.lock().Sequence)
}

// packWhole packs every file of a directory as v0.1.0 did.
func packWhole(t *testing.T, dir string) manifests.Blob {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(dir + "/" + name)
		require.NoError(t, err)
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), Format: tar.FormatGNU, ModTime: time.Unix(0, 0)}
		require.NoError(t, out.WriteHeader(header))
		_, err = out.Write(data)
		return err
	}))
	require.NoError(t, out.Close())
	return manifests.Blob{Digest: upstream.Checksum(packed.Bytes()), Size: int64(packed.Len())}
}

func TestALockKeepsTheWholeKubesprayThatItPins(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	pinWhole := func() {
		p.Run("lock")
		lock := p.lock()
		for i, artifact := range lock.Artifacts {
			if artifact.Kind == manifests.KindSource {
				lock.Artifacts[i].Blob = packWhole(t, p.Path("kubespray"))
			}
		}
		require.NotEqual(t, p.Read("spraycan.lock"), string(lock.Marshal()))
		p.Write("spraycan.lock", string(lock.Marshal()))
	}
	p.Write("kubespray/docs/guide.md", "export OS_PASSWORD=example")
	p.Write("kubespray/contrib/terraform/aws/terraform.tfvars", `region = "north"`)
	pinWhole()
	p.assertKeepsItsNumber()

	p.Expect(0, "tar", "-czf", "tree.tgz", "kubespray")
	spec := p.Read("spraycan.yaml")
	p.Write("spraycan.yaml", strings.Replace(spec, "source: kubespray", "source: tree.tgz", 1))
	p.assertKeepsItsNumber()

	p.Write("spraycan.yaml", spec)
	p.Write("kubespray/contrib/terraform/aws/credentials.tfvars", `AWS_SECRET_ACCESS_KEY = "Canary7Leak"`)
	pinWhole()
	assert.Contains(t, p.failBuild(2, "--locked"), "credentials.tfvars, which holds a secret")
}
