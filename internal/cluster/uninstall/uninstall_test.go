package uninstall

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestAPurgeNeedsAYesAndSparesTheUsersFiles(t *testing.T) {
	b := bundletest.New(t, bundletest.Spec{})
	install := site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}}
	s, err := site.Install(t.Context(), t.TempDir(), b.Reader(), install)
	require.NoError(t, err)
	options := Options{Dir: s.Dir(), Purge: true, In: strings.NewReader("no\n"), Out: io.Discard}
	assert.ErrorContains(t, Run(t.Context(), options), "answer yes")

	mine := filepath.Join(s.Dir(), "notes.txt")
	require.NoError(t, os.WriteFile(mine, nil, 0o600))
	options.Confirmed = true
	err = Run(t.Context(), options)
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, mine)
	assert.FileExists(t, mine)
}
