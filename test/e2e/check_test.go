package e2e

import (
	"github.com/spraycan/spraycan/test/harness"
)

func (p *project) failCheck(args ...string) harness.Result {
	p.T.Helper()
	return p.Expect(4, p.Binary, append([]string{"check"}, args...)...)
}
