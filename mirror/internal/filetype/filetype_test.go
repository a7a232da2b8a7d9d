package filetype

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

func check(ctx context.Context, name string, content []byte) (bool, error) {
	return Check(ctx, "https://a.org/"+name, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

const (
	control = `mkdir -p p/DEBIAN; cp a b p; ` +
		`printf 'Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >p/DEBIAN/control; `
	rpmSpec = `printf 'Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: a\nBuildArch: noarch\n%%description\na\n` +
		`%%install\nmkdir -p %%{buildroot}; cp %s %%{buildroot}\n%%files\n/a\n' "$PWD/a" >a.spec; `
	rpmbuild = rpmSpec + `rpmbuild -bb --quiet -D "_topdir $PWD" -D "_binary_payload $payload" a.spec >&2; cat RPMS/*/*`
)

// Each file is made by the real program, and then cut.
func TestAWholeFilePassesAndEveryCutFails(t *testing.T) {
	for name, c := range map[string]struct{ tool, script string }{
		"a.tar":          {"tar", "tar -b1 -c a b"},
		"a.tar.gz":       {"gzip", "tar -cz a b"},
		"members.TGZ":    {"gzip", "tar -b1 -c a b >t; head -c 1536 t | gzip; tail -c +1537 t | gzip"},
		"a.tar.xz":       {"xz", "tar -c a b | xz -0 --block-size=1024"},
		"a.tar.bz2":      {"bzip2", "tar -c a b | bzip2 -1"},
		"a.tar.zst":      {"zstd", "tar -c a b | zstd"},
		"a.gz":           {"gzip", "gzip <a"},
		"a.xz":           {"xz", "xz -0 --block-size=256 <a"},
		"a.bz2":          {"bzip2", "bzip2 -1 <a"},
		"a.zst?raw=true": {"zstd", "zstd <a"},
		"a.whl":          {"python3", "python3 -m zipfile -c z a b; cat z"},
		"a.deb":          {"dpkg-deb", control + "dpkg-deb -b p out >&2; cat out"},
		"gzip.rpm":       {"rpmbuild", "payload=w9.gzdio; " + rpmbuild},
		"zstd.rpm":       {"rpmbuild", "payload=w3.zstdio; " + rpmbuild},
		"plain.rpm":      {"rpmbuild", "payload=w.ufdio; " + rpmbuild},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			need.Tool(t, c.tool)
			command := exec.Command("sh", "-ec", c.script)
			command.Dir = t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(command.Dir, "a"), upstream.Noise(1, 700), 0o644))
			require.NoError(t, os.WriteFile(filepath.Join(command.Dir, "b"), []byte("b"), 0o644))
			content, err := command.Output()
			require.NoError(t, err)

			for _, name := range []string{name, "download"} {
				whole, err := check(t.Context(), name, content)
				require.NoError(t, err)
				assert.True(t, whole)
			}
			// The last byte of an ar archive may be padding.
			for size := range len(bytes.TrimSuffix(content, []byte("\n"))) {
				if len(content)-size > 1500 && size%7 != 0 { // An RPM's headers are long, and alike.
					continue
				}
				_, err := check(t.Context(), name, content[:size])
				require.Error(t, err, "%d of %d bytes", size, len(content))
			}
			_, err = check(t.Context(), "download", content[:len(content)-20])
			assert.ErrorIs(t, err, ErrBroken)
		})
	}
}

func TestACutProgramFails(t *testing.T) {
	program, err := os.ReadFile(need.Tool(t, "true"))
	require.NoError(t, err)
	if !bytes.HasPrefix(program, []byte("\x7fELF")) {
		t.Skip("needs a system whose programs are ELF")
	}
	whole, err := check(t.Context(), "tool", program)
	require.NoError(t, err)
	assert.True(t, whole)
	for size := 4; size < len(program); size += 1 + len(program)/500 {
		_, err := check(t.Context(), "tool", program[:size])
		require.ErrorIs(t, err, ErrBroken, size)
	}
}

func TestAnswersAndTheirLookAlikes(t *testing.T) {
	archive := string(upstream.TarGzip([]byte("content")))
	for _, c := range []struct {
		name, content string
		want          error
	}{
		{"tool", "", ErrBroken},
		{"a.yaml", "\r\n", ErrBroken},
		{"tool", `{"error": "no such release", "owner": "a"}`, ErrBroken},
		{"a.json", `{"message":"Not Found","documentation_url":"https://a.org","status":"404"}`, ErrBroken},
		{"a.tgz", `{"errors": [{"status": 404}]}`, ErrBroken},
		{"a.sh", `<?xml version="1.0"?>` + "\n<Error><Code>NoSuchKey</Code></Error>", ErrBroken},
		{"a.sh", "404: Not Found", ErrBroken},
		{"a.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", ErrBroken},
		{"a.tgz", archive + "<html>", ErrBroken},
		{"a.tgz", string(upstream.Gzip(make([]byte, 1024))), ErrBroken},
		{"a.tgz", string(upstream.Gzip([]byte("no tar"))), ErrBroken},
		{"a.tgz", "some text", ErrUnverified},
		{"a.zip", archive, ErrUnverified},

		{"a.tgz", archive + strings.Repeat("\x00", 999), nil},
		{"a.json", `{"message": "Welcome", "theme": "dark"}`, nil},
		{"config", `{"errors": [], "items": [1]}`, nil},
		{"a.json", `{}`, nil},
		{"a.xml", `<ErrorPages/>`, nil},
		{"a.sh", "#!/bin/sh\necho Not Found\n", nil},
		{"a.tar.gz.asc", "a signature", nil},
		{"sum?of=a.tgz", "0123", nil},
	} {
		_, err := check(t.Context(), c.name, []byte(c.content))
		assert.ErrorIs(t, err, c.want, "%s: %q", c.name, c.content)
	}
}

func TestUnpackingIsBoundedAndCanBeCancelled(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	gibibyte := bytes.Repeat(encoder.EncodeAll(make([]byte, 64<<20), nil), 16)
	_, err = check(t.Context(), "a.zst", gibibyte)
	assert.ErrorIs(t, err, ErrUnverified)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = check(cancelled, "a.zst", gibibyte)
	assert.Equal(t, context.Canceled, err)
}

func TestAnyContentGetsAVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		magic := rapid.SampledFrom(formats).Draw(t, "format").magic
		start := append(make([]byte, magic.offset), magic.choices[0]...)
		whole, err := check(t.Context(), "a", append(start, rapid.SliceOf(rapid.Byte()).Draw(t, "rest")...))
		if !whole {
			require.ErrorIs(t, err, ErrBroken)
		}
	})
}
