package ref

import (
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
