package site

import (
	"context"
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/manifests"
)

// Scrub reads every blob of the bundles, and returns those that are not what their digests say.
// The error names each bundle that has one, and what it cannot serve.
func (s *Site) Scrub(ctx context.Context, bundles Bundles) (damaged []manifests.Blob, err error) {
	isDamaged := map[manifests.Blob]bool{}
	var problems []error
	for _, b := range bundles {
		lost := map[manifests.Blob]bool{}
		for _, blob := range b.Blobs() {
			if _, seen := isDamaged[blob]; !seen {
				if isDamaged[blob] = !holds(s.Store().Path(blob.Digest), blob); isDamaged[blob] {
					damaged = append(damaged, blob)
				}
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if isDamaged[blob] {
				lost[blob] = true
			}
		}
		if len(lost) > 0 {
			problems = append(problems, fmt.Errorf("the store has damage in %d of the blobs of %s%s; %s", len(lost), b.ID(), b.casualties(lost), b.remedy()))
		}
	}
	return damaged, errors.Join(problems...)
}
