//go:build linux

package roots

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	// hostCAsFile lends the package manager this host's CAs. The script removes it.
	hostCAsFile = "spraycan-host-ca.pem"

	maxOSReleaseSize = 64 << 10
)

// writeBase copies an image's files, adds this host's CAs, and returns the image's system.
func writeBase(ctx context.Context, w io.Writer, content io.Reader, want platform.System) (platform.System, error) {
	base := tar.NewWriter(w)
	osReleases, err := copyEntries(ctx, base, content)
	if err != nil {
		return want, fmt.Errorf("reading its files: %w", err)
	}
	system, err := identify(cmp.Or(osReleases["/etc/os-release"], osReleases["/usr/lib/os-release"]), want)
	if err != nil {
		return want, err
	}
	cas := hostCAs()
	if err := base.WriteHeader(&tar.Header{Name: hostCAsFile, Mode: 0o644, Size: int64(len(cas))}); err != nil {
		return want, err
	}
	if _, err := base.Write(cas); err != nil {
		return want, err
	}
	return system, base.Close()
}

// copyEntries copies a tar, and returns the files in it that are named os-release, by their paths.
func copyEntries(ctx context.Context, to *tar.Writer, content io.Reader) (map[string]string, error) {
	osReleases := map[string]string{}
	entries := fileio.NewTarReader(content)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// A layer that is damaged or cut short is reported after the end of the tar.
			_, err = io.Copy(io.Discard, content)
			return osReleases, err
		}
		if err != nil {
			return nil, err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if header.Typeflag == tar.TypeGNUSparse {
			header.Typeflag = tar.TypeReg // The reader fills the holes.
		}
		header.Format = tar.FormatPAX
		if err := to.WriteHeader(header); err != nil {
			return nil, err
		}
		var file io.Reader = entries
		var kept bytes.Buffer
		if path.Base(header.Name) == "os-release" && header.Size <= maxOSReleaseSize {
			file = io.TeeReader(entries, &kept)
		}
		if _, err := io.Copy(to, file); err != nil {
			return nil, err
		}
		if kept.Len() > 0 {
			osReleases[path.Join("/", header.Name)] = kept.String()
		}
	}
	return nil, context.Cause(ctx)
}

var osReleaseLine = regexp.MustCompile(`(?m)^(ID|VERSION_ID)=["']?([^"'\s]*)`)

// identify returns the system of an os-release file. Unless want is zero, it refuses any other system, for which
// kubespray would ask for other packages.
func identify(osRelease string, want platform.System) (platform.System, error) {
	fields := map[string]string{}
	for _, match := range osReleaseLine.FindAllStringSubmatch(osRelease, -1) {
		fields[match[1]] = match[2]
	}
	name := platform.FromOSRelease(fields["ID"] + "-" + fields["VERSION_ID"])
	found := platform.Lookup(name)
	name = text.Printable(strings.TrimSuffix(name, "-"))
	// Debian has no number before a release, and a major version follows its minor ones.
	isSameRelease := found.Version == "" || strings.HasPrefix(found.Version+".", want.Version+".")
	switch {
	case fields["ID"] == "":
		return want, fault.Usage.Errorf("it has no /etc/os-release, so it is not a system's image or root; " +
			"a tar of a root has etc and usr at its top")
	case want.Name != "" && (found.Name != want.Name || !isSameRelease):
		return want, fault.Usage.Errorf("it is %s, and the nodes are %s-%s; give --image an image of that",
			name, want.Name, want.Version)
	case found.Name == "":
		return want, fault.Usage.Errorf("it is %s, which spraycan does not know; give --image another", name)
	}
	return found, nil
}

// hostCAs returns the CAs that this host trusts, as PEM. A company's proxy or mirror may need them.
func hostCAs() []byte {
	var cas []byte
	for _, file := range []string{
		os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	} {
		pem, err := os.ReadFile(file)
		if err == nil {
			cas = append(append(cas, pem...), '\n')
		}
	}
	return cas
}
