package secret

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/text"
)

// Source is a file, or a part of the spec, that is to travel.
type Source struct {
	// ID starts the subject of its gaps, such as "addon/shop/k8s/db.yaml". A finding's key follows after "#".
	ID string
	// Name is what the user knows it by, and Fix where a secret belongs instead.
	Name, Fix string
}

// Gaps returns a gap for each finding. A signing key is an error instead, as no waiver may let it travel.
func (s Source) Gaps(found []Finding) (gap.List, error) {
	var gaps gap.List
	for _, finding := range found {
		what := s.describe(finding) + ", which must not reach a lock or a bundle"
		if finding.Kind == SigningKey {
			return nil, fault.Usage.Errorf("%s; keep it elsewhere", what)
		}
		gaps.Add(gap.Gap{ID: s.gapID(finding), What: what, Fix: s.Fix, Always: true})
	}
	return gaps, nil
}

// gapID returns the ID of a finding's gap.
func (s Source) gapID(finding Finding) string {
	if s.ID == "vars" { // They are addressed as in the spec.
		return "secret:vars." + finding.Key
	}
	return strings.TrimSuffix("secret:"+s.ID+"#"+finding.Key, "#")
}

// URLGap is the gap for a URL that passes [InURL], and is needed for this reason.
func URLGap(address, why string) gap.Gap {
	address = Redact(address)
	subject, _, _ := strings.Cut(address, "?")
	_, subject, _ = strings.Cut(subject, "://")
	return gap.Gap{
		ID:     "secret:url/" + subject,
		What:   fmt.Sprintf("%s (%s) has a token, which must not reach a lock or a bundle", address, why),
		Fix:    "take it out of the URL, and put the login in .netrc",
		Always: true,
	}
}

func (s Source) describe(finding Finding) string {
	where := text.Printable(s.Name)
	if finding.Key == "" {
		return fmt.Sprintf("%s holds %s", where, finding.Kind)
	}
	if finding.Line > 0 {
		where = fmt.Sprintf("%s:%d", where, finding.Line)
	}
	return fmt.Sprintf("%s: the value of %s is %s", where, text.Printable(finding.Key), finding.Kind)
}
