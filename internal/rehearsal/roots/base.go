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

// writeBase copies an image's files, and adds this host's CAs. It refuses the files of another system.
func writeBase(ctx context.Context, w io.Writer, content io.Reader, system platform.System) error {
	base := tar.NewWriter(w)
	osReleases, err := copyEntries(ctx, base, content)
	if err != nil {
		return fmt.Errorf("reading its files: %w", err)
	}
	if err := checkSystem(cmp.Or(osReleases["/etc/os-release"], osReleases["/usr/lib/os-release"]), system); err != nil {
		return err
	}
	cas := hostCAs()
	if err := base.WriteHeader(&tar.Header{Name: hostCAsFile, Mode: 0o644, Size: int64(len(cas))}); err != nil {
		return err
	}
	if _, err := base.Write(cas); err != nil {
		return err
	}
	return base.Close()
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

// checkSystem refuses the os-release of another system. For that one, kubespray would ask for other packages.
func checkSystem(osRelease string, want platform.System) error {
	fields := map[string]string{}
	for _, match := range osReleaseLine.FindAllStringSubmatch(osRelease, -1) {
		fields[match[1]] = match[2]
	}
	if fields["ID"] == "" {
		return fault.Usage.Errorf("it has no /etc/os-release, so it is not a system's image or root; " +
			"a tar of a root has etc and usr at its top")
	}
	version := fields["VERSION_ID"]
	// Debian has no number before a release, and a major version follows its minor ones.
	fits := version == "" || version == want.Version || strings.HasPrefix(version, want.Version+".")
	if fields["ID"] != want.OSReleaseID || !fits {
		found := platform.FromOSRelease(fields["ID"] + "-" + version)
		return fault.Usage.Errorf("it is %s, and the nodes are %s-%s; give --image an image of that",
			text.Printable(strings.TrimSuffix(found, "-")), want.Name, want.Version)
	}
	return nil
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
