package endpoint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
)

func TestEndpointsAsPeopleTypeThem(t *testing.T) {
	first, err := Choice{}.With(Flags{
		Registry: []string{" Harbor.Example:443/k8s/ , user=robot$k8s, password-file=-"}, Files: []string{"HTTP://[FD00::7]:80/Pub"},
		Mirrors: []string{"10.0.0.6:8443,user=nodes,password-file=-", "https://10.0.0.6:8443/"},
	}, strings.NewReader("a, b\r\n"))
	require.NoError(t, err)
	assert.Equal(t, Choice{
		Registry: &Named{URL: "https://harbor.example/k8s", User: "robot$k8s", password: "a, b"}, Files: &Named{URL: "http://[fd00::7]/Pub"},
		Mirrors: []Named{{URL: "https://10.0.0.6:8443", User: "nodes", password: "a, b"}},
	}, first)

	second, err := first.With(Flags{Files: []string{"none"}, Mirrors: []string{"None"}}, nil)
	require.NoError(t, err)
	assert.Equal(t, Choice{Registry: first.Registry}, second)
}

func TestBadEndpointsAreRefusedWithoutTheirPasswords(t *testing.T) {
	for value, want := range map[string]string{
		"https://me:hunter2@a.example":            "list of processes",
		"a.example,user=me,password=hunter2":      "come only",
		"a.example,user=me,password-file=hunter2": "cannot be opened",
		"a.example,user=me:hunter2":               "needs both",
		"a.example/?token=hunter2":                "give a URL",
		"a.example/{{ b }}":                       "give a URL",
		"ftp://a.example":                         "give a URL",
		"":                                        "give a URL",
		"a.example/Team":                          "lower case",
		"harbor":                                  "a dot or a port",
		"http://a.example,ca=flags.go":            "has no TLS",
		"a.example,ca=flags.go":                   "no PEM certificate",
	} {
		_, err := Choice{}.With(Flags{Registry: []string{value}}, nil)
		require.ErrorIs(t, err, fault.Usage, value)
		assert.ErrorContains(t, err, want, value)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
