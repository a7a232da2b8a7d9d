package ansible

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
)

// VaultedIn returns a gap for each decrypted value that is part of an artifact's name, and may be a secret.
func (p *Play) VaultedIn(artifact string) gap.List {
	var gaps gap.List
	for v, value := range p.decrypted {
		if len(value) < minToken || !strings.Contains(artifact, value) || !secret.MayBeVariable(v.Name, value) {
			continue
		}
		gaps.Add(gap.Gap{
			ID: "secret:vault/" + v.Name,
			What: fmt.Sprintf("%s: %s is from a vault and is part of a download's URL, "+
				"which the lock and the site show",
				v.Position(), v.Name),
			Fix:    "use a URL without it, and give the login to the build in ~/.netrc",
			Always: true,
		})
	}
	return gaps.Sorted()
}
