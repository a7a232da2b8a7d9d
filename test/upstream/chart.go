package upstream

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tarball returns a tar.gz of these files, all of which can be run.
func Tarball(files map[string]string) []byte {
	var packed bytes.Buffer // which takes any write
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))})
		_, _ = w.Write([]byte(files[name]))
	}
	_ = w.Close()
	return Gzip(packed.Bytes())
}

// Pod returns the manifest of a pod that runs an image.
func Pod(metadata, image string) string {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: {containers: [{name: a, image: '%s'}]}\n"
	return fmt.Sprintf(pod, metadata, image)
}

// Chart returns the archive of a chart that has these files beside its Chart.yaml.
func Chart(name, version string, files map[string]string) []byte {
	all := map[string]string{
		name + "/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version),
	}
	for file, content := range files {
		all[name+"/"+file] = content
	}
	return Tarball(all)
}

const chartIndex = `apiVersion: v1
entries:
  %[1]s:
  - {version: 0.0.1, urls: [gone.tgz]}
  - {version: %[2]s, digest: %[3]q, urls: [files/%[1]s.tgz]}
`

// AddChart makes an archive the one chart of an HTTP repository.
func (s *Server) AddChart(repo, name, version string, archive []byte) {
	digest := strings.TrimPrefix(s.AddFile(repo+"/files/"+name+".tgz", archive), "sha256:")
	s.AddFile(repo+"/index.yaml", fmt.Appendf(nil, chartIndex, name, version, digest))
}
