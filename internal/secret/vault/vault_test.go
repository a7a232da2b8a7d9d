package vault

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

func ansibleVault(t *testing.T, input string, keys *Keyring, args ...string) string {
	command := exec.CommandContext(t.Context(), need.Tool(t, "ansible-vault"), args...)
	command.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	command.Stdin = strings.NewReader(input)
	done, err := keys.Give(command)
	require.NoError(t, err)
	defer done()
	assert.NotContains(t, command.String()+strings.Join(command.Env, " "), "sesame")
	output, err := command.Output()
	require.NoError(t, err)
	return string(output)
}

func write(t *testing.T, name, content string, mode os.FileMode) {
	require.NoError(t, os.WriteFile(name, []byte(content), mode))
}

func keyringOf(options Options) *Keyring {
	keys := &Keyring{}
	keys.Add(options)
	return keys
}

func TestAnsibleAndSpraycanReadEachOthersVaults(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "plain", " sesame\r\n", 0o600)
	write(t, "keys-client.sh", "#!/bin/sh\necho asked >>calls\necho \"sesame $*\"\n", 0o700)
	const content = "a: sixteen bytes\nb: é\n"
	for id, header := range map[string]string{"plain": ";1.1;AES256\n", "prod@keys-client.sh": ";1.2;AES256;prod\n"} {
		theirs := ansibleVault(t, content, nil, "encrypt", "--vault-id", id)
		require.Contains(t, theirs, header)
		keys := keyringOf(Options{IDs: []string{"absent", id}})
		plain, err := keys.Open(theirs)
		require.NoError(t, err)
		assert.Equal(t, content, plain.Text)

		ours, err := plain.Key.Encrypt(content)
		require.NoError(t, err)
		assert.Contains(t, ours, header)
		assert.Equal(t, content, ansibleVault(t, ours, keys, "decrypt"))
	}
	calls, err := os.ReadFile("calls")
	require.NoError(t, err)
	assert.Equal(t, "asked\nasked\n", string(calls), "once by ansible-vault encrypt, and once by the keyring")
}

func TestPasswordsThatDoNotFitNameTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "right", "sesame", 0o600)
	write(t, "wrong", "barley", 0o600)
	write(t, "empty", "\n", 0o600)
	write(t, "marked", "sesame", 0o700)
	write(t, "failing", "#!/bin/sh\nexit 2\n", 0o700)
	sealed, err := (&Key{source: source{label: "prod"}, password: "sesame"}).Encrypt("a")
	require.NoError(t, err)
	for file, want := range map[string]string{
		"wrong": "give the password of the vault ID prod", "absent": "no such file", "empty": "it is empty",
		"marked": "chmod -x", "failing": "exit status 2", ".": "is a directory",
	} {
		_, err := keyringOf(Options{PasswordFiles: []string{file}}).Open(sealed)
		assert.ErrorContains(t, err, want)
	}
	_, err = keyringOf(Options{}).Open(sealed)
	require.ErrorIs(t, err, ErrNoPassword)

	t.Setenv(identityListVariable, "dev@wrong, test@$PWD/right")
	_, err = keyringOf(FromEnvironment()).Open(sealed)
	require.NoError(t, err)
	t.Setenv("ANSIBLE_VAULT_ID_MATCH", "1")
	_, err = keyringOf(FromEnvironment()).Open(sealed)
	assert.ErrorContains(t, err, "--vault-id prod@FILE")
}

func TestADamagedVaultNeverGivesOtherText(t *testing.T) {
	key := &Key{password: "sesame"}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 40, -1).Draw(t, "text")
		sealed, err := key.Encrypt(text)
		require.NoError(t, err)
		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		edit := rapid.SampledFrom([]string{sealed[at : at+1], "", "0", "\n", ";"}).Draw(t, "edit")
		edited := sealed[:at] + edit + sealed[at+1:]
		plain, err := (&Keyring{keys: []*Key{key}}).Open(edited)
		if err == nil || edited == sealed {
			require.NoError(t, err)
			require.Equal(t, text, plain.Text)
		}
	})
}

func TestMaskHidesValuesAndLeavesLongerWords(t *testing.T) {
	keys := &Keyring{}
	for _, value := range []string{"kube", "no", `pa"ss`, "first line\nsecond-line-of-a-key\n"} {
		keys.Remember(value, &Key{})
	}
	keys.Publish("quay.io/kube/a:1")
	assert.Equal(t, `[vaulted] quay.io/kube/a:1 kubelet no "[vaulted]" [vaulted]\n[vaulted]`,
		keys.Mask(`kube quay.io/kube/a:1 kubelet no "pa\"ss" first line\nsecond-line-of-a-key`))
}
