package bundle

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
)

func writeFile(t require.TestingT, path string, data []byte) {
	require.NoError(t, os.WriteFile(path, data, 0o644))
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func readAll(t *testing.T, pattern string) (parts [][]byte) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		parts = append(parts, data)
	}
	return parts
}

func TestEveryPartThatIsWrongIsNamedAndNoOther(t *testing.T) {
	contents, other := contentsOf(t, noise(50_000), []byte("b")), contentsOf(t, noise(50_001)[1:], []byte("b"))
	dir := t.TempDir()
	path := filepath.Join(dir, "prod.tar")
	rapid.Check(t, func(r *rapid.T) {
		size := rapid.IntRange(8<<10, 30<<10).Draw(r, "size")
		contents.PartSize, other.PartSize = int64(size), int64(size)
		data, key := write(t, contents)
		strange, _ := write(t, other)
		good, strangers := slices.Collect(slices.Chunk(data, size)), slices.Collect(slices.Chunk(strange, size))
		_, head, err := peek(bytes.NewReader(data))
		require.NoError(r, err)

		var wrong []string
		code := 0
		for i := range 10 {
			require.NoError(r, os.RemoveAll(PartName(path, i)))
		}
		for i, part := range good {
			part = slices.Clone(part)
			keep := int(head) * max(0, 1-i)
			switch harm := rapid.SampledFrom([]string{"", "", "", "", "flip", "cut", "lose", "swap", "stranger"}).Draw(r, "harm"); {
			case harm == "flip":
				part[rapid.IntRange(keep, len(part)-1).Draw(r, "at")] ^= 1
			case harm == "cut":
				part = part[:rapid.IntRange(keep, len(part)-1).Draw(r, "at")]
			case harm == "swap" && i > 0:
				part = good[i-1]
			case harm == "stranger" && i > 0 && i < len(strangers):
				part = strangers[i]
			case harm == "lose" && i > 0:
				wrong = append(wrong, PartName(path, i))
				if code == 0 {
					code = 4
				}
				continue
			}
			if writeFile(r, PartName(path, i), part); !bytes.Equal(part, good[i]) {
				wrong, code = append(wrong, PartName(path, i)), 3
			}
		}

		err = ReadFile(t.Context(), PartName(path, 0), func(in io.Reader) error { return verify(in, []PublicKey{key.Public()}) })
		require.Equal(r, code, fault.ExitCode(err), "%v", err)
		if err != nil {
			var named []string
			for _, line := range strings.Split(err.Error(), "\n")[1:] {
				named = append(named, strings.Fields(line)[0])
			}
			assert.Equal(r, wrong, named)
		}
	})
}

func TestPartsAreReplacedOnlyByAWholeSet(t *testing.T) {
	dir := t.TempDir()
	path, everything := filepath.Join(dir, "prod.tar"), filepath.Join(dir, "*")
	paths, err := WriteParts(path, 2, writing([]byte("aabbccd")))
	require.NoError(t, err)
	assert.Equal(t, []string{path + ".001", path + ".002", path + ".003", path + ".004"}, paths)
	earlier := readAll(t, everything)

	failure := errors.New("the disk is full")
	_, err = WriteParts(path, 2, func(w io.Writer) error {
		require.NoError(t, writing([]byte("xxyyz"))(w))
		assert.Equal(t, earlier, readAll(t, path+"*"), "this is what a kill would leave")
		_, rival := WriteParts(path, 2, writing([]byte("r")))
		assert.ErrorContains(t, rival, "another build")
		return failure
	})
	require.ErrorIs(t, err, failure)
	assert.Equal(t, earlier, readAll(t, everything))

	require.NoError(t, os.Mkdir(filepath.Join(dir, ".prod.tar.parts"), 0o700))
	writeFile(t, filepath.Join(dir, ".prod.tar.parts/new.007"), []byte("of a killed build"))
	_, err = WriteParts(path, 2, writing([]byte("xxyy")))
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("xx"), []byte("yy")}, readAll(t, everything))
}

func TestAWrongWayIntoPartsSaysTheRightOne(t *testing.T) {
	contents, path := contentsOf(t, noise(30_000)), filepath.Join(t.TempDir(), "prod.tar")
	contents.PartSize = 16 << 10
	data, key := write(t, contents)
	_, err := WriteParts(path, contents.PartSize, writing(data))
	require.NoError(t, err)
	check := func(r io.Reader) error { return verify(r, []PublicKey{key.Public()}) }

	assert.NoError(t, ReadFile(t.Context(), path, check))
	assert.ErrorContains(t, ReadFile(t.Context(), path+".002", check), "name the first, "+path+".001")
	assert.ErrorContains(t, check(bytes.NewReader(data[:contents.PartSize])), "the bundle has 3 parts")
	require.NoError(t, os.Remove(path+".001"))
	assert.ErrorContains(t, ReadFile(t.Context(), path+".001", check), path+".001 is missing")

	contents.PartSize = 2000
	_, err = Write(t.Context(), io.Discard, contents, key)
	assert.ErrorContains(t, err, "too small")
}
