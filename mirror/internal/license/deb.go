package license

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/apt"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
)

var (
	licenseField = regexp.MustCompile(`(?m)^License:(.*)$`)
	// A copyright file in prose points to the texts that every Debian system has.
	commonLicense = regexp.MustCompile(`/usr/share/common-licenses/([\w.-]*\w)`)

	errFound = errors.New("the rest need not be unpacked")
)

// readDeb reads the field that vendors put into the control file, or else the copyright file.
func readDeb(ctx context.Context, artifact manifests.Artifact, content *io.SectionReader) Statement {
	data, err := apt.Member(content, "data.tar")
	if err != nil {
		return Statement{}
	}
	statement := stating(captures(licenseField, artifact.Metadata)...)
	if statement.Licenses != nil {
		return statement
	}
	_ = filetype.Unpack(ctx, data, func(unpacked io.Reader) error {
		statement = findCopyright(tar.NewReader(unpacked), "/usr/share/doc/"+artifact.Name)
		return errFound
	})
	return statement
}

// findCopyright reads the copyright file in a package's directory of documents, which may be a link to another's.
func findCopyright(files *tar.Reader, dir string) Statement {
	for {
		header, err := files.Next()
		if err != nil {
			return Statement{}
		}
		name := path.Clean("/" + header.Name)
		isLink := header.Typeflag == tar.TypeSymlink
		switch {
		case name == dir && isLink:
			return Statement{SameAs: path.Base(header.Linkname)}
		case name == dir+"/copyright" && isLink:
			return Statement{SameAs: path.Base(path.Dir(header.Linkname))}
		case name == dir+"/copyright":
			copyright, _ := text.ReadAll(files, maxFileSize)
			return inCopyright(string(copyright))
		}
	}
}

func inCopyright(copyright string) Statement {
	if strings.HasPrefix(strings.TrimSpace(copyright), "Format") {
		return stating(captures(licenseField, copyright)...)
	}
	return stating(captures(commonLicense, copyright)...)
}
