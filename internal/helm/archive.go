package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	// maxChartSize is twice helm's own limit, as a packed subchart counts both packed and unpacked.
	maxChartSize = 200 << 20
	maxNesting   = 16
)

var errTooLarge = fmt.Errorf("the chart is past the limit of %s unpacked, or of %d packed charts inside each other",
	text.Size(maxChartSize), maxNesting)

// chartPath splits the name of a file into the path of its subchart, if any, and the rest.
var chartPath = regexp.MustCompile(`^[^/]+/((?:charts/[^/]+/)*)(.+)$`)

// chartFile is a file of a chart, or of one of its subcharts.
type chartFile struct {
	// subchart is like "charts/db/", also if that one is packed. name is like "templates/pod.yaml".
	subchart, name string
	content        []byte
}

func (f chartFile) isTemplate() bool { return strings.HasPrefix(f.name, "templates/") }

// editor passes each file of a chart through edit, which returns its new content.
type editor struct {
	edit func(chartFile) []byte
	size int64
}

// editChart returns the archive with edit applied to each file. If none changes, it returns the archive itself.
func editChart(archive []byte, edit func(chartFile) []byte) ([]byte, error) {
	return (&editor{edit: edit}).archive(archive, "", 0)
}

// member is a file as an archive has it.
type member struct {
	name    string
	content []byte
}

func (e *editor) archive(archive []byte, parent string, depth int) ([]byte, error) {
	if depth > maxNesting {
		return nil, errTooLarge
	}
	members, err := e.unpack(archive)
	if err != nil {
		return nil, err
	}
	changed := false
	for i, m := range members {
		members[i].content, err = e.member(m, parent, depth)
		if err != nil {
			return nil, err
		}
		changed = changed || !bytes.Equal(m.content, members[i].content)
	}
	if !changed {
		return archive, nil
	}
	return pack(members)
}

func (e *editor) member(m member, parent string, depth int) ([]byte, error) {
	name := path.Join(parent, strings.ReplaceAll(m.name, `\`, "/")) // helm accepts both separators.
	parts := chartPath.FindStringSubmatch(name)
	if parts == nil {
		return m.content, nil
	}
	if isPacked, _ := path.Match("charts/[^._]*.tgz", parts[2]); isPacked { // The pattern is valid.
		return e.archive(m.content, path.Dir(name), depth+1)
	}
	return e.edit(chartFile{subchart: parts[1], name: parts[2], content: m.content}), nil
}

func (e *editor) unpack(archive []byte) (members []member, err error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unpacked)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return members, nil
		}
		if err != nil {
			return nil, err
		}
		const headerSize = 512
		e.size += headerSize + min(header.Size, maxChartSize)
		if e.size > maxChartSize {
			return nil, errTooLarge
		}
		if header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		content, err := io.ReadAll(files)
		if err != nil {
			return nil, err
		}
		members = append(members, member{header.Name, content})
	}
}

func pack(members []member) ([]byte, error) {
	var archive bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed) // The level is valid.
	files := tar.NewWriter(packed)
	for _, m := range members {
		if err := files.WriteHeader(&tar.Header{Name: m.name, Mode: 0o644, Size: int64(len(m.content))}); err != nil {
			return nil, err
		}
		if _, err := files.Write(m.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), packed.Close())
	return archive.Bytes(), err
}
