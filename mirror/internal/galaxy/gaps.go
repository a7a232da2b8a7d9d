package galaxy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// Gaps returns those that the requirements file shows by itself. It uses no network.
func Gaps(requirementsFile string) (gap.List, error) {
	file, err := loadRequirements(requirementsFile)
	if err != nil {
		return nil, err
	}
	return signatureGaps(file.collections), nil
}

func signatureGaps(collections []requirement) (found gap.List) {
	for _, r := range collections {
		if r.signed {
			found.Add(gaps.CollectionSignature.About(r.subject()))
		}
	}
	return found
}

// subject names a collection in a gap's ID, which holds no local path.
func (r requirement) subject() string {
	return cmp.Or(r.name, path.Base(secret.Redact(r.location)))
}

// roleGaps returns a gap for each role that was passed over, unless the locked role of its name will do.
func roleGaps(passedOver []requirement, taken map[string]requirement, locked []manifests.Artifact) (found gap.List) {
	for _, r := range passedOver {
		first, isTaken := taken[r.name]
		if !isTaken {
			found.Add(gaps.RoleSource.About(r.name, r.why))
			continue
		}
		i := slices.IndexFunc(locked, func(a manifests.Artifact) bool { return a.Name == r.name })
		version := r.version + r.revision
		if i < 0 || version == "" { // A role that is not locked has an error of its own.
			continue
		}
		sameSource := r.isSibling() || r.location == first.location
		sameVersion := strings.TrimPrefix(version, "v") == strings.TrimPrefix(locked[i].Version, "v")
		if !sameSource || !sameVersion {
			found.Add(gaps.RoleVersion.About(r.name+","+version, r.why, "the bundle has "+first.String()))
		}
	}
	return found
}
