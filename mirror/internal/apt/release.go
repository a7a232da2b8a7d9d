package apt

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

const maxReleaseSize = 32 << 20

// release is a suite's verified list of index files.
type release struct {
	stanza
	repo    string
	url     string // of the directory that holds it
	flat    bool
	digests map[string]string // by path, as "sha256:…" or "sha512:…"
}

func (b buildHost) release(
	ctx context.Context, repo manifests.Repo, suite string, keys keyring.Keyring,
) (*release, error) {
	r := &release{repo: repo.URL, url: repo.URL + "/dists/" + suite, digests: map[string]string{}}
	r.flat = strings.HasSuffix(suite, "/") || suite == "."
	if r.flat {
		r.url = repo.URL + strings.TrimSuffix(path.Clean("/"+suite), "/")
	}
	signed, err := fetchSigned(ctx, b.client, r.url, keys)
	if err != nil {
		return nil, err
	}
	r.stanza = stanza(signed)
	for _, algorithm := range []string{"SHA512", "SHA256"} { // the last wins, and names blobs in the cache
		for line := range strings.Lines(r.get(algorithm)) {
			if words := strings.Fields(line); len(words) == 3 {
				r.digests[words[2]] = strings.ToLower(algorithm + ":" + words[0])
			}
		}
	}
	// Mirrors inside companies are often frozen on purpose, so age is a gap that can be waived.
	if until, ok := r.validUntil(); ok && time.Now().After(until) {
		detail := "valid until " + until.Format(time.DateOnly)
		b.client.Gaps.Add(gaps.ExpiredRepository.About(secret.Redact(r.url), detail))
	}
	return r, r.checkOS(b.Node)
}

// fetchSigned returns the text of InRelease, or of Release where a repository signs it apart.
func fetchSigned(ctx context.Context, client *fetch.Client, dir string, keys keyring.Keyring) ([]byte, error) {
	message, err := client.Bytes(ctx, dir+"/InRelease", maxReleaseSize)
	if err == nil {
		signed, err := keys.VerifyClear(message)
		return signed, untrusted(dir+"/InRelease", err)
	}
	if !distro.IsAbsent(err) {
		return nil, err
	}
	signed, err := client.Bytes(ctx, dir+"/Release", maxReleaseSize)
	if err != nil {
		return nil, fmt.Errorf("%w; check the repository's url and suites, which for a flat repository are [./]", err)
	}
	signature, err := client.Bytes(ctx, dir+"/Release.gpg", maxReleaseSize)
	if distro.IsAbsent(err) {
		return nil, fault.Mismatch.Errorf(
			"%s is not signed, as it has neither InRelease nor Release.gpg; use a signed repository", dir)
	} else if err != nil {
		return nil, err
	}
	return signed, untrusted(dir+"/Release", keys.Verify(signed, signature))
}

func untrusted(url string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w; check the repository's key", url, err)
}

func (r *release) validUntil() (time.Time, bool) {
	for _, layout := range []string{"Mon, _2 Jan 2006 15:04:05 MST", "Mon, _2 Jan 2006 15:04:05 -0700"} {
		if until, err := time.Parse(layout, r.get("Valid-Until")); err == nil {
			return until, true
		}
	}
	return time.Time{}, false
}

func (r *release) isOfficial() bool {
	return r.get("Origin") == "Debian" || r.get("Origin") == "Ubuntu"
}

// hasSecurityUpdates goes by the suite's name too, as a company's mirror may have a label of its own.
func (r *release) hasSecurityUpdates() bool {
	return r.get("Label") == "Debian-Security" || strings.HasSuffix(r.url, "-security")
}

// checkOS catches the suite of another release, such as "stable" after Debian has moved on.
func (r *release) checkOS(node manifests.Node) error {
	origin := r.get("Origin")
	has := r.get("Version")
	if !r.isOfficial() || has == "" {
		return nil
	}
	rest, matches := strings.CutPrefix(strings.ToLower(origin)+"-"+has, node.OS)
	if matches && (rest == "" || rest[0] == '.' || rest[0] == '-') {
		return nil
	}
	return fault.Usage.Errorf("%s holds %s %s; correct the node's os or the repository's suites", r.url, origin, has)
}

// indexes returns the paths of the Packages files to read, without the suffix of a compression.
func (r *release) indexes(components []string, arch string) ([]string, error) {
	if r.flat {
		components = []string{""}
	}
	var paths []string
	for _, component := range components {
		own := component + "/binary-" + arch + "/Packages"
		shared := component + "/binary-all/Packages"
		if r.flat {
			own = "Packages"
		}
		before := len(paths)
		if r.lists(own) {
			paths = append(paths, own)
		}
		if r.lists(shared) && r.keepsAllApart() {
			paths = append(paths, shared)
		}
		if len(paths) == before {
			return nil, fault.Usage.Errorf(
				"%s lists no SHA-256 or SHA-512 for %s; its components are %q and its architectures %q",
				r.url, own, r.get("Components"), r.get("Architectures"))
		}
	}
	return paths, nil
}

// keepsAllApart reports whether an architecture's own index may lack the "all" packages.
func (r *release) keepsAllApart() bool {
	listsAll := slices.Contains(strings.Fields(r.get("Architectures")), "all")
	return listsAll && r.get("No-Support-for-Architecture-all") == ""
}

func (r *release) lists(index string) bool {
	for _, suffix := range compressions {
		if r.digests[index+suffix] != "" {
			return true
		}
	}
	return false
}
