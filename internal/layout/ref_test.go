package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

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
