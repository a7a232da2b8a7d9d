package mirror

import (
	"context"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const maxRefsSize = 64 << 20

var releaseTag = regexp.MustCompile(`(?m)\srefs/tags/(v\d+\.\d+\.\d+)(\x00|$)`)

// FollowsVersion reports whether the spec's version selects kubespray's content. It does not for
// a directory or a tarball.
func (m *Mirror) FollowsVersion() bool {
	return m.spec.Kubespray.Source == "" || m.sourceURL() != "" && !archiveSource.MatchString(m.sourceURL())
}

// Releases lists the release tags of a source that follows the version, oldest first.
func (m *Mirror) Releases(ctx context.Context) (tags []string, err error) {
	var refs []byte
	if m.spec.Kubespray.Source == "" { // What git would ask first. The official release needs no git.
		refs, err = m.client.Bytes(ctx, officialSource+"/info/refs?service=git-upload-pack", maxRefsSize)
	} else {
		refs, err = tree.Tags(ctx, m.client, m.sourceURL())
	}
	for _, match := range releaseTag.FindAllSubmatch(refs, -1) {
		tags = append(tags, string(match[1]))
	}
	slices.SortFunc(tags, versions.Compare)
	return tags, err
}
