package signing

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func TestGnuPGAcceptsBothSignatures(t *testing.T) {
	gpg, gpgv, dir := need.Tool(t, "gpg"), need.Tool(t, "gpgv"), t.TempDir()
	must := func(data []byte, err error) []byte {
		require.NoError(t, err)
		return data
	}
	generated, err := GeneratePGPKey()
	require.NoError(t, err)
	key, err := ParsePGPKey(must(generated.Private()))
	require.NoError(t, err)
	text := []byte("Origin: spraycan\n- a dash\n\nSHA256:\n")
	assert.Equal(t, must(generated.ClearSign(text)), must(key.ClearSign(text)), "signing repeats")

	for name, data := range map[string][]byte{"key.asc": must(key.Public()), "text": text, "text.asc": must(key.Sign(text)), "clear": must(key.ClearSign(text))} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	run := func(program string, args ...string) ([]byte, error) {
		command := exec.Command(program, append([]string{"--homedir", dir}, args...)...)
		command.Dir = dir
		return command.Output()
	}
	must(run(gpg, "--output", "key.gpg", "--dearmor", "key.asc"))
	must(run(gpgv, "--keyring", "./key.gpg", "text.asc", "text"))
	assert.Equal(t, text, must(run(gpgv, "--keyring", "./key.gpg", "--output", "-", "clear")))
	_, err = run(gpgv, "--keyring", "./key.gpg", "text.asc", "clear")
	assert.Error(t, err)
}
