package rpm

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

// listedFile matches the files that createrepo puts into primary.xml.
var listedFile = regexp.MustCompile(`^/etc/|bin/|^/usr/lib/sendmail$`)

// withFiles returns upstream's packages, and the request's files in place of those of the same names.
func withFiles(
	ctx context.Context, client *fetch.Client, request distro.Request, repos []*repository,
) ([]*pkg, error) {
	var packages, own []*pkg
	for _, file := range request.Files {
		p, err := openFile(ctx, client, file, repos)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		own = append(own, p)
	}
	for _, repo := range repos {
		packages = append(packages, filter(repo.packages, func(p *pkg) bool {
			return !slices.ContainsFunc(own, func(other *pkg) bool { return other.name == p.name })
		})...)
	}
	if own == nil {
		return packages, nil
	}
	packages = append(packages, own...)
	allFiles := map[*pkg][]string{}
	for _, p := range own {
		allFiles[p] = p.files
		p.files = nil
	}
	named := unlistedPaths(packages, request.Wanted)
	for _, p := range own {
		p.files = filter(allFiles[p], func(path string) bool { return named[path] || listedFile.MatchString(path) })
	}
	return packages, nil
}

// openFile returns a file as the only package of a repository, whose URL is the package's ref.
func openFile(ctx context.Context, client *fetch.Client, file *distro.File, upstream []*repository) (*pkg, error) {
	listed, err := readPrimary(strings.NewReader("<metadata>" + file.Metadata + "</metadata>"))
	if err != nil {
		return nil, err
	}
	keys, err := signersOf(ctx, client, file, upstream)
	if err != nil {
		return nil, err
	}
	p := listed[0]
	prefix := manifests.LocalPrefix
	if keys == nil {
		prefix = manifests.UnsignedPrefix
		client.Log.Printf("%s has no signature of a known key, so only the bundle's signature vouches for it; "+
			"if it is signed, give its `key`", file.Path)
	}
	p.repo = &repository{url: prefix + p.String() + ".rpm", keys: keys, file: file}
	return p, nil
}

// signersOf returns the keys that have signed a file: its own, which must have, or else those of a repository.
func signersOf(
	ctx context.Context, client *fetch.Client, file *distro.File, upstream []*repository,
) (keyring.Keyring, error) {
	isSignedBy := func(keys keyring.Keyring) bool {
		verify := func(content *io.SectionReader) error { return verifyPackage(content, keys) }
		return local.Read(file.Path, verify) == nil
	}
	if len(file.Keys) == 0 {
		for _, repo := range upstream {
			if isSignedBy(repo.keys) {
				return repo.keys, nil
			}
		}
		return nil, nil
	}
	keys, err := keyring.Load(ctx, client, "", file.Keys)
	if err == nil && !isSignedBy(keys) {
		err = fault.Mismatch.Errorf("its `key` has not signed it; `rpmkeys --checksig -v` shows which key has, if any")
	}
	return keys, err
}

func isUnsigned(artifact manifests.Artifact) bool {
	return strings.HasPrefix(artifact.Ref, manifests.UnsignedPrefix)
}
