package scripts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

func init() {
	register(map[string]command{
		"planned":   {run: (*script).planned, minArgs: 1},
		"load-spec": {run: (*script).loadSpec, minArgs: 1},
		"locked":    {run: (*script).locked, minArgs: 1},
		"manifest":  {run: (*script).manifest, minArgs: 1},
	})
}

func (s *script) planned(args []string) {
	s.spraycan(0, slices.Concat([]string{"plan", "--json"}, args[1:])...)
	var plan struct{ Artifacts []struct{ Kind, Ref string } }
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &plan))
	fmt.Fprint(s.Stderr(), s.ReadFile("stderr"))
	for _, artifact := range plan.Artifacts {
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

func (s *script) manifest(args []string) {
	m, err := bundle.Peek(strings.NewReader(s.ReadFile(args[0])))
	s.Check(err)
	s.Check(json.NewEncoder(s.Stdout()).Encode(m))
}
