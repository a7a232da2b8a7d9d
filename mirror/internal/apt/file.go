package apt

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
)

// Magic begins a .deb, which is an ar archive. See deb(5).
const Magic = "!<arch>\n"

const maxControlSize = 1 << 20

var (
	packageName    = regexp.MustCompile(`^[A-Za-z0-9][\w+.-]*$`)
	packageVersion = regexp.MustCompile(`^[A-Za-z0-9][\w+.:~-]*$`)
	// indexFields are what an index says of a package's file, and not the package of itself.
	indexFields = []string{"Filename", "Size", "MD5sum", "SHA1", "SHA256", "SHA512"}
)

// ReadFile fills in what a .deb says of itself.
func ReadFile(ctx context.Context, file *distro.File, content *io.SectionReader) error {
	control, err := readControl(ctx, content)
	if err != nil {
		return err
	}
	file.Packaging = platform.Apt
	file.Name = control.get("Package")
	file.Version = control.get("Version")
	file.Arch = control.get("Architecture")
	if !packageName.MatchString(file.Name) || !packageVersion.MatchString(file.Version) || file.Arch == "" {
		return errors.New("its control file lacks a valid Package, Version or Architecture")
	}
	if file.Arch == "all" {
		file.Arch = ""
	}
	for _, field := range indexFields {
		control = control.without(field)
	}
	file.Metadata = fmt.Sprintf("%s\nFilename: %s_%s_%s.deb\nSize: %d\nSHA256: %s", control,
		file.Name, file.Version, control.get("Architecture"), file.Size, strings.TrimPrefix(file.Digest, "sha256:"))
	return nil
}

func readControl(ctx context.Context, content *io.SectionReader) (control stanza, err error) {
	err = unpackMember(ctx, content, "control.tar", func(plain io.Reader) error {
		files := tar.NewReader(plain)
		for {
			header, err := files.Next()
			if err != nil {
				return fmt.Errorf("looking for its control file: %w", err)
			}
			if path.Clean(header.Name) != "control" {
				continue
			}
			data, err := text.ReadAll(files, maxControlSize)
			// Only one paragraph counts, as a second would be another package of the index.
			for control = range stanzas(strings.ReplaceAll(string(data), "\r\n", "\n")) {
				break
			}
			return err
		}
	})
	return control, err
}

// SearchFile looks for secrets among the files that a .deb installs. It fails unless they are whole.
func SearchFile(ctx context.Context, content *io.SectionReader, found secret.Installed) error {
	return unpackMember(ctx, content, "data.tar", func(plain io.Reader) error {
		found.SearchTar(plain)
		return nil
	})
}

func unpackMember(ctx context.Context, content *io.SectionReader, name string, use func(io.Reader) error) error {
	member, err := Member(content, name)
	if err != nil {
		return err
	}
	return filetype.Unpack(ctx, member, use)
}

// Member returns the member of a .deb whose name begins so.
func Member(content *io.SectionReader, name string) (*io.SectionReader, error) {
	magic := make([]byte, len(Magic))
	if _, err := content.ReadAt(magic, 0); err != nil || string(magic) != Magic {
		return nil, errors.New("it is no .deb")
	}
	header := make([]byte, 60)
	for offset := int64(len(Magic)); ; {
		if _, err := content.ReadAt(header, offset); err != nil {
			return nil, fmt.Errorf("it ends before its %s", name)
		}
		offset += int64(len(header))
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		if err != nil || size < 0 || offset+size > content.Size() {
			return nil, io.ErrUnexpectedEOF
		}
		if strings.HasPrefix(string(header), name) {
			return io.NewSectionReader(content, offset, size), nil
		}
		offset += size + size%2
	}
}

// addFiles adds the packages from the builder's disk. It goes before any index is added.
func (u *universe) addFiles(files []*distro.File) {
	names := map[string]bool{}
	for _, file := range files {
		u.add(file.Metadata, suite{isLocal: true})
		names[file.Name] = true
	}
	u.replaced = names
}
