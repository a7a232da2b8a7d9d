package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALoginFollowsARedirectOnlyWithinItsServer(t *testing.T) {
	first := httptest.NewRequest(http.MethodHead, "https://files.example.org/a", nil)
	for target, kept := range map[string]bool{
		"https://files.example.org/b":      true,
		"http://files.example.org/a":       false,
		"https://files.example.org:9000/a": false,
	} {
		next := httptest.NewRequest(http.MethodHead, target, nil)
		next.Response = &http.Response{Request: first}
		next.SetBasicAuth("nodes", "hunter2")
		require.NoError(t, FollowRedirect(next, []*http.Request{first}))
		_, _, has := next.BasicAuth()
		assert.Equal(t, kept, has, target)
	}
}
