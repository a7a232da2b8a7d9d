package secret

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

func TestTheKeysOfRealToolsAreKnownUnderAnyName(t *testing.T) {
	for _, tool := range []string{"openssl", "ssh-keygen", "age-keygen", "tar"} {
		need.Tool(t, tool)
	}
	script := exec.Command("sh", "-ec", `mkdir private public
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout private/plain -out public/cert
		cat public/cert private/plain >private/chain
		openssl pkey -in private/plain -outform DER -out private/der
		openssl pkey -in private/plain -aes128 -passout pass:word -out private/encrypted
		openssl ec -in private/plain -aes128 -passout pass:word -out private/traditional
		openssl pkcs12 -export -in public/cert -inkey private/plain -passout pass:word -out private/store
		openssl pkcs12 -export -nokeys -in public/cert -passout pass:word -out public/store
		openssl pkey -in private/plain -pubout -out public/key
		openssl x509 -in public/cert -outform DER -out public/der
		ssh-keygen -q -t ed25519 -N '' -f private/ssh && mv private/ssh.pub public/
		age-keygen -o private/age
		for name in chain der store ssh age; do base64 private/$name >private/$name-encoded; done
		base64 public/cert >public/encoded
		tar -czf private/archive private/ssh && tar -czf public/archive public/cert`)
	script.Dir = t.TempDir()
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for dir, want := range map[string][]Finding{"private": {{Kind: PrivateKey}}, "public": nil} {
		files, err := filepath.Glob(filepath.Join(script.Dir, dir, "*"))
		require.NoError(t, err)
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.ElementsMatch(t, want, InFile("file", data), file)
		}
	}
}

func TestAKeyIsFoundInBase64AtAnyOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.String().Draw(t, "before")
		encoded := base64.StdEncoding.EncodeToString([]byte(before + "-----BEGIN RSA PRIVATE KEY-----\nAAAA"))
		fold := rapid.IntRange(0, len(encoded)).Draw(t, "fold")
		assert.Equal(t, PrivateKey, KeyKind([]byte("a: "+encoded[:fold]+"\n  "+encoded[fold:])))
	})
}

func TestAnyTextIsSearchedWithoutFault(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"password", "kind: Secret\n", "data:", ": ", "=", "\n", "\r", "\u2028", "  ", "- ", "{{", "}}", "{%", "%}", "'", `"`,
		`\n`, "|", "&a ", "*a", "[", "]", "{", "}", "x7", "://", "@", "?", "default(", "\\\n", "---\n", "curl -u ",
	})
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		keys := map[string]bool{}
		for _, finding := range InFile("file", []byte(content)) {
			assert.False(t, keys[finding.Key], "each finding has its own key")
			keys[finding.Key] = true
		}
		assert.Equal(t, Redact(content), Redact(Redact(content)))
	})
}

func TestASigningKeyIsFoundInEveryCompression(t *testing.T) {
	dir := t.TempDir()
	key := sealedHeader + "c2FsdA 18\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k"), []byte(key), 0o600))
	for _, tool := range []string{"gzip", "xz", "bzip2", "zstd"} {
		t.Run(tool, func(t *testing.T) {
			need.Tool(t, tool)
			for _, script := range []string{tool + " <k", "tar -c k | " + tool} {
				command := exec.Command("sh", "-c", script)
				command.Dir = dir
				packed, err := command.Output()
				require.NoError(t, err)
				assert.Equal(t, []Finding{{Kind: SigningKey}}, InFile("backup", packed), script)
			}
		})
	}
}
