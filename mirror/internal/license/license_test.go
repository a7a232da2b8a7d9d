package license

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func read(t *testing.T, kind manifests.Kind, content []byte) Statement {
	artifact := manifests.Artifact{Need: manifests.Need{Kind: kind}, Name: "app"}
	return Read(t.Context(), artifact, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func TestAWheelStatesItsMostExactLicense(t *testing.T) {
	const classifier = "Classifier: License :: OSI Approved :: MIT License\n"
	for metadata, want := range map[string][]string{
		"License: MIT\nLicense-Expression: MIT OR Apache-2.0\n": {"MIT OR Apache-2.0"},
		"License: GPL-3.0-or-later\r\nLicense-File: A\r\n":      {"GPL-3.0-or-later"},
		"License: UNKNOWN\n" + classifier:                       {"MIT License"},
		"License: Copyright A\n        Use it.\n" + classifier:  {"MIT License"},
		"Name: app\n\nLicense: in the description\n":            nil,
	} {
		var wheel bytes.Buffer
		w := zip.NewWriter(&wheel)
		for _, name := range []string{"app/vendor/other-1.dist-info/METADATA", "app-1.dist-info/METADATA"} {
			file, err := w.Create(name)
			require.NoError(t, err)
			if name == "app-1.dist-info/METADATA" {
				_, _ = io.WriteString(file, metadata)
			}
		}
		require.NoError(t, w.Close())
		assert.Equal(t, want, read(t, manifests.KindPython, wheel.Bytes()).Licenses, metadata)
	}
}

// buildDeb has dpkg-deb pack a package whose directory of documents fill has made.
func buildDeb(t *testing.T, compression string, fill func(doc string) error) []byte {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "app/usr/share/doc"), 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(root, "app/DEBIAN"), 0o755))
	control := "Package: app\nVersion: 1\nArchitecture: all\nMaintainer: A <a@example.org>\nDescription: a\n"
	require.NoError(t, os.WriteFile(filepath.Join(root, "app/DEBIAN/control"), []byte(control), 0o644))
	require.NoError(t, fill(filepath.Join(root, "app/usr/share/doc/app")))
	out, err := exec.Command(need.Tool(t, "dpkg-deb"), "-Z"+compression, "-z1", "--build", filepath.Join(root, "app")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	deb, err := os.ReadFile(filepath.Join(root, "app.deb"))
	require.NoError(t, err)
	return deb
}

func copyright(content string) func(string) error {
	return func(doc string) error {
		_ = os.Mkdir(doc, 0o755)
		return os.WriteFile(filepath.Join(doc, "copyright"), []byte(content), 0o644)
	}
}

func TestAPackageStatesItsLicensesInItsCopyrightFile(t *testing.T) {
	const format = "Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/\n\n"
	structured := buildDeb(t, "xz", copyright(format+"Files: *\nLicense: GPL-2+\n\nFiles: a\nLicense: MIT\n Text\n\nLicense: GPL-2+\n"))
	assert.Equal(t, []string{"GPL-2+", "MIT"}, read(t, manifests.KindPackage, structured).Licenses)
	prose := buildDeb(t, "zstd", copyright("License: see below\nSee /usr/share/common-licenses/LGPL-2.1.\n"))
	assert.Equal(t, []string{"LGPL-2.1"}, read(t, manifests.KindPackage, prose).Licenses)
	linked := buildDeb(t, "gzip", func(doc string) error { return os.Symlink("app-base", doc) })
	assert.Equal(t, Statement{SameAs: "app-base"}, read(t, manifests.KindPackage, linked))

	rapid.Check(t, func(r *rapid.T) {
		damaged := bytes.Clone(linked[:rapid.IntRange(1, len(linked)).Draw(r, "size")])
		damaged[rapid.IntRange(0, len(damaged)-1).Draw(r, "place")] = rapid.Byte().Draw(r, "byte")
		for kind := range readers {
			assert.Empty(r, read(t, kind, damaged).Licenses)
		}
	})
}
