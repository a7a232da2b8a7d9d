package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"

	"github.com/stretchr/testify/require"
)

const releaseURL = "https://github.com/kubernetes-sigs/kubespray/archive/v2.31.0.tar.gz"

// publishRelease serves the project's tree as GitHub would, under a top directory.
func (p *project) publishRelease() {
	const top = "top"
	require.NoError(p.T, os.CopyFS(p.Path(top+"/"+top), os.DirFS(p.Path("kubespray"))))
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	require.NoError(p.T, err)
	files := tar.NewWriter(zipped)
	require.NoError(p.T, files.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": top}}))
	require.NoError(p.T, files.AddFS(os.DirFS(p.Path(top))))
	require.NoError(p.T, files.Close())
	require.NoError(p.T, zipped.Close())
	p.up.AddFile(releaseURL, out.Bytes())
}
