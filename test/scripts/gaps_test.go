package scripts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/rpmrepo"
)

func init() {
	register(map[string]command{
		"plan-gaps":        {run: (*script).planGaps},
		"secret-gaps":      {run: (*script).secretGaps},
		"contains-lines":   {run: (*script).containsLines, minArgs: 2},
		"gap-while-pinned": {run: (*script).gapWhilePinned, minArgs: 2},
		"omit-length":      {run: (*script).omitLength, minArgs: 1},
		"rpm-repo":         {run: (*script).rpmRepo, minArgs: 1},
		"waive":            {run: (*script).waive, minArgs: 1},
	})
}

// gapIDs runs plan, and returns the sorted IDs of its gaps.
func (s *script) gapIDs(flags []string) (ids []string) {
	s.spraycan(0, slices.Concat([]string{"plan", "--json"}, flags)...)
	var plan struct{ Gaps []struct{ ID string } }
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &plan))
	for _, gap := range plan.Gaps {
		ids = append(ids, gap.ID)
	}
	slices.Sort(ids)
	return ids
}

func (s *script) planGaps(flags []string) {
	ids := s.gapIDs(flags)
	fmt.Fprint(s.Stdout(), s.lines(ids))
}

func (s *script) secretGaps(flags []string) {
	ids := slices.DeleteFunc(s.gapIDs(flags), func(id string) bool {
		return !strings.HasPrefix(id, "secret:") && !strings.HasPrefix(id, "ignored:")
	})
	s.noCanary([]string{"stdout", "stderr"})
	fmt.Fprint(s.Stdout(), s.lines(ids))
}

func (s *script) containsLines(args []string) {
	s.contains(slices.Concat(args[:1], strings.Split(args[1], "\n")))
}

func (s *script) waive(ids []string) {
	const list = "waive: ["
	items := ""
	for _, id := range ids {
		items += fmt.Sprintf("{gap: %q, reason: tested}, ", id)
	}
	spec := s.ReadFile("spraycan.yaml")
	if !strings.Contains(spec, list) {
		spec += "\n" + list + "]\n"
	}
	s.writeFile("spraycan.yaml", strings.Replace(spec, list, list+items, 1))
}

func (s *script) gapWhilePinned(args []string) {
	id := args[0]
	lines := args[1:]
	s.spec(lines)
	s.spraycan(2, "lock")
	s.contains([]string{"stderr", id})
	require.NoFileExists(s.t, s.MkAbs("spraycan.lock"))

	s.waive([]string{id})
	for range 2 {
		s.spraycan(0, "lock")
		require.NotContains(s.t, s.ReadFile("stderr"), "warning")
	}

	s.spec(lines)
	s.Check(os.RemoveAll(s.MkAbs("cache")))
	s.spraycan(2, "lock")
	s.contains([]string{"stderr", id})
	require.Contains(s.t, s.gapIDs(nil), id)
}

func (s *script) omitLength(args []string) {
	answer := s.lines(args)
	s.upstream().Inject(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Transfer-Encoding", "identity")
		fmt.Fprint(w, answer)
	})
}

func (s *script) rpmRepo(args []string) {
	var packages []rpmrepo.Package
	for _, arg := range args {
		names := strings.Fields(arg)
		packages = append(packages, rpmrepo.Package{Name: names[0], Conflicts: names[1:]})
	}
	dir := rpmrepo.Build(s.t, packages...).Dir
	s.Setenv("REPO_DIR", dir)
	s.serveDir([]string{"REPO_URL", dir})
}
