// Package aptsources reads a machine's apt sources, so that a spec can use the same mirrors.
package aptsources

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pault.ag/go/debian/control"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const maxSize = 1 << 20

// Read returns the enabled http and https sources of binary packages on the machine whose file
// system starts at root, without credentials, and without those that apt knows to be a vendor's.
// A machine without apt has none.
func Read(root string) ([]manifests.Repo, error) {
	parts, _ := fs.Glob(os.DirFS(root), "etc/apt/sources.list.d/*") // the pattern is well-formed
	var repos []manifests.Repo
	var problems []error
	for _, name := range append([]string{"etc/apt/sources.list"}, parts...) {
		found, err := readFile(filepath.Join(root, name))
		if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
		for _, repo := range found {
			if isVendors(root, repo) {
				continue
			}
			repo.URL = strings.TrimRight(secret.WithoutCredentials(firstMirror(root, repo.URL)), "/")
			if strings.HasPrefix(repo.URL, "http://") || strings.HasPrefix(repo.URL, "https://") {
				repos = merge(repos, repo)
			}
		}
	}
	return repos, errors.Join(problems...)
}

func readFile(path string) ([]manifests.Repo, error) {
	parse := parseLines
	if filepath.Ext(path) == ".sources" {
		parse = parseStanzas
	} else if filepath.Ext(path) != ".list" {
		return nil, nil
	}
	data, err := text.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	repos, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, secret.WithoutCredentials(err.Error()))
	}
	return repos, nil
}

var (
	linePattern     = regexp.MustCompile(`^deb\s+(?:\[([^\]]*)\]\s*)?([^\s\[]\S*)\s+(\S+)(.*)$`)
	signedByPattern = regexp.MustCompile(`(?:^|\s)signed-by=(\S+)`)
)

func parseLines(content string) ([]manifests.Repo, error) {
	var repos []manifests.Repo
	for i, line := range strings.Split(content, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) == 0 || words[0] != "deb" {
			continue
		}
		match := linePattern.FindStringSubmatch(strings.TrimSpace(line))
		if match == nil {
			return nil, fmt.Errorf("line %d is not `deb [options] URL suite components`", i+1)
		}
		repo := manifests.Repo{URL: match[2], Suites: []string{match[3]}, Components: strings.Fields(match[4])}
		if option := signedByPattern.FindStringSubmatch(match[1]); option != nil {
			repo.Keys = keys(option[1])
		}
		repos = append(repos, repo)
	}
	return repos, nil
}

func parseStanzas(content string) ([]manifests.Repo, error) {
	reader, err := control.NewParagraphReader(strings.NewReader(content), nil)
	if err != nil {
		return nil, err
	}
	stanzas, err := reader.All()
	var repos []manifests.Repo
	for _, stanza := range stanzas {
		fields := map[string]string{}
		for name, value := range stanza.Values {
			fields[strings.ToLower(name)] = strings.TrimSpace(value)
		}
		disabled := slices.Contains([]string{"no", "false", "off", "0"}, strings.ToLower(fields["enabled"]))
		if disabled || !slices.Contains(strings.Fields(fields["types"]), "deb") {
			continue
		}
		for url := range strings.FieldsSeq(fields["uris"]) {
			repos = append(repos, manifests.Repo{
				URL:        url,
				Suites:     strings.Fields(fields["suites"]),
				Components: strings.Fields(fields["components"]),
				Keys:       keys(fields["signed-by"]),
			})
		}
	}
	return repos, err
}

// keys reads Signed-By: an armored key, or a list of files and fingerprints.
func keys(signedBy string) []string {
	if strings.Contains(signedBy, "-----BEGIN PGP") {
		return []string{signedBy + "\n"}
	}
	var files []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(signedBy, ",", " ")) {
		if strings.HasPrefix(word, "/") {
			files = append(files, word)
		}
	}
	return files
}

// firstMirror follows a "mirror+file:" list, which Debian's cloud images use.
func firstMirror(root, url string) string {
	path, ok := strings.CutPrefix(url, "mirror+file:")
	if !ok {
		return url
	}
	list, _ := text.ReadFile(filepath.Join(root, path), maxSize) // without its list the source has no URL
	for line := range strings.Lines(string(list)) {
		if strings.HasPrefix(line, "http") {
			return strings.Fields(line)[0]
		}
	}
	return url
}

// merge adds repo to an entry that differs only in its suites, or else as a new one.
func merge(repos []manifests.Repo, repo manifests.Repo) []manifests.Repo {
	i := slices.IndexFunc(repos, func(r manifests.Repo) bool {
		return r.URL == repo.URL && slices.Equal(r.Components, repo.Components) && slices.Equal(r.Keys, repo.Keys)
	})
	if i < 0 {
		return append(repos, repo)
	}
	for _, suite := range repo.Suites {
		if !slices.Contains(repos[i].Suites, suite) {
			repos[i].Suites = append(repos[i].Suites, suite)
		}
	}
	return repos
}
