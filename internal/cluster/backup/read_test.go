package backup

import (
	"archive/tar"
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
)

func TestAnEntryOutOfPlaceIsRefused(t *testing.T) {
	walk := func(last tar.Header) error {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, header := range []tar.Header{
			{Name: "site/", Typeflag: tar.TypeDir},
			{Name: "site/site.json"},
			{Name: "site/tls/", Typeflag: tar.TypeDir},
			{Name: "site/tls/link", Typeflag: tar.TypeSymlink, Linkname: ".."},
			last,
		} {
			require.NoError(t, archive.WriteHeader(&header))
		}
		require.NoError(t, archive.Close())
		r := &reader{plain: &data, archive: fileio.NewTarReader(&data), seen: map[string]byte{}}
		return r.visitEntries(func(*tar.Header, io.Reader) error { return nil })
	}
	require.NoError(t, walk(tar.Header{Name: "site/tls/file"}))
	for _, header := range []tar.Header{
		{Name: "site/site.json"},
		{Name: "other"},
		{Name: "/site/file"},
		{Name: "site/../../file"},
		{Name: "site/absent/file"},
		{Name: "site/tls/link/file"},
		{Name: "site/environments", Typeflag: tar.TypeSymlink, Linkname: ".."},
		{Name: "site/hard", Typeflag: tar.TypeLink, Linkname: "site/site.json"},
		{Name: "site/pipe", Typeflag: tar.TypeFifo},
	} {
		assert.ErrorIs(t, walk(header), fault.Mismatch, header.Name)
	}
}
