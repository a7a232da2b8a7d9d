package scripts

import (
	"fmt"
	"net/http"
	"slices"
)

func init() {
	register(map[string]command{
		"install":      {run: (*script).install, minArgs: 1},
		"installed":    {run: (*script).installed},
		"serve":        {run: (*script).serve},
		"stop-serving": {run: func(s *script, _ []string) { s.site.Stop() }},
		"get":          {run: (*script).get, minArgs: 1},
	})
}

func (s *script) install(args []string) {
	install := []string{"install", "--pub", s.user.Pub, "--address", "127.0.0.1:1", "--no-start"}
	s.spraycan(0, slices.Concat(install, args)...)
}

func (s *script) installed([]string) {
	s.mini(nil)
	s.build([]string{"1.tar"})
	s.install([]string{"1.tar"})
	s.fake([]string{"ansible-playbook"})
}

func (s *script) serve(args []string) {
	if len(args) == 0 {
		s.site = s.user.Resume()
	} else {
		s.site = s.user.Serve(s.MkAbs(args[0]), args[1:]...)
	}
	s.Setenv("SITE", s.site.URL)
	s.Setenv("ADDRESS", s.site.Address)
	s.Setenv("CA", s.site.CA)
}

func (s *script) get(args []string) {
	want := http.StatusOK
	if len(args) > 1 {
		want = s.number(args[1])
	}
	status, body := s.site.Get(args[0])
	fmt.Fprint(s.Stdout(), body)
	s.expect(status == want, "the status is %d; it is %d", want, status)
}
