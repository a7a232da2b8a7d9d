package ref

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedactHidesCredentialsAndNothingElse(t *testing.T) {
	for url, want := range map[string]string{
		"https://bob:pw@host/a":                 "https://host/a",
		"https://token@host/a":                  "https://host/a",
		"https://bob:123@host/a":                "https://host/a",
		"https://bob:S/E#C@R?ET@host/a":         "https://host/a",
		"https://host/a?x=1&private_token=T":    "https://host/a?x=1&private_token=…",
		"https://host/a?X-Amz-Signature=T&b=2":  "https://host/a?X-Amz-Signature=…&b=2",
		"https://host/a?design=1":               "https://host/a?design=1",
		"https://host:5000/a@sha256:ab":         "https://host:5000/a@sha256:ab",
		"https://[2001:db8::a]:5000/@scope/a":   "https://[2001:db8::a]:5000/@scope/a",
		"from http://a:b@one and http://c@two/": "from http://one and http://two/",
	} {
		assert.Equal(t, want, Redact(url))
	}
}

func TestSecretNames(t *testing.T) {
	check := func(names string, hidden, refused bool) {
		for name := range strings.FieldsSeq(names) {
			assert.Equal(t, hidden, IsSecretName(name), name)
			assert.Equal(t, refused, NamesSecret(name), name)
		}
	}
	check("password DB_PASSWORD api_token Authorization secret_key client_secret", true, true)
	check("adminPassword db-pass identity.token secretKey X-Amz-Security-Token", true, false)
	check("key apikey AWSAccessKeyId auth sig X-Amz-Signature X-Amz-Credential PGPASSWORD authtoken pull_secret passphrase", true, false)
	check("design bypass monkey author username registry key_file token_ttl secretName containerd_registry_auth docker_repo_gpgkey", false, false)
}

func TestFilePath(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pw@host:8443//a/../b%20c?v=1#top": "host:8443/b c?v=1",
		"http://host": "host/",
		"file:///a":   "",
	} {
		got, err := FilePath(url)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil)
	}
}
