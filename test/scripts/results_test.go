package scripts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/cyclonedx"
)

func init() {
	register(map[string]command{
		"planned":    {run: (*script).planned, minArgs: 1},
		"load-spec":  {run: (*script).loadSpec, minArgs: 1},
		"locked":     {run: (*script).locked, minArgs: 1},
		"valid-sbom": {run: (*script).validSBOM, minArgs: 1},
		"manifest":   {run: (*script).manifest, minArgs: 1},
	})
}

// plannedArtifact is an artifact in the documented output of plan --json.
type plannedArtifact struct{ Kind, Ref, Origin, Why string }

func (s *script) planIn(file string) []plannedArtifact {
	var plan struct{ Artifacts []plannedArtifact }
	s.Check(json.Unmarshal([]byte(s.ReadFile(file)), &plan))
	return plan.Artifacts
}

func (s *script) planned(args []string) {
	s.spraycan(0, slices.Concat([]string{"plan", "--json"}, args[1:])...)
	fmt.Fprint(s.Stderr(), s.ReadFile("stderr"))
	for _, artifact := range s.planIn("stdout") {
		if artifact.Kind == args[0] {
			fmt.Fprintln(s.Stdout(), artifact.Ref)
		}
	}
}

func (s *script) loadSpec(args []string) {
	spec, err := manifests.LoadSpec(s.MkAbs(args[0]))
	s.Check(err)
	s.Check(json.NewEncoder(s.Stdout()).Encode(spec))
}

func (s *script) locked(args []string) {
	lock, err := manifests.LoadLock(s.MkAbs("spraycan.lock"))
	s.Check(err)
	i := slices.IndexFunc(lock.Artifacts, func(a manifests.Artifact) bool { return a.Ref == args[0] })
	require.NotEqual(s.t, -1, i, "%s is not in the lock", args[0])
	s.Check(json.NewEncoder(s.Stdout()).Encode(lock.Artifacts[i]))
}

func (s *script) validSBOM(args []string) { cyclonedx.Components(s.t, s.ReadFile(args[0])) }

func (s *script) manifest(args []string) {
	m, err := bundle.Peek(strings.NewReader(s.ReadFile(args[0])))
	s.Check(err)
	s.Check(json.NewEncoder(s.Stdout()).Encode(m))
}
