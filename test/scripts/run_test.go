package scripts

import (
	"errors"
	"os/exec"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func init() {
	register(map[string]command{
		"spraycan":    {run: func(s *script, args []string) { s.spraycan(0, args...) }},
		"exits":       {run: (*script).exits, minArgs: 2},
		"build":       {run: (*script).build, minArgs: 1},
		"build-fails": {run: (*script).buildFails, minArgs: 1},
		"fake":        {run: (*script).fake, minArgs: 1},
		"need":        {run: (*script).need, minArgs: 1},
	})
}

// run runs a program and requires an exit code.
func (s *script) run(want int, program string, args ...string) {
	err := s.Exec(program, args...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		s.Check(err)
	}
	if code != want {
		s.Fatalf("the exit code is %d, not %d", code, want)
	}
}

func (s *script) spraycan(code int, args ...string) { s.run(code, s.user.Binary, args...) }

func (s *script) number(word string) int {
	n, err := strconv.Atoi(word)
	s.Check(err)
	return n
}

func (s *script) exits(args []string) {
	program := args[1]
	if program == "spraycan" {
		program = s.user.Binary
	}
	s.run(s.number(args[0]), program, args[2:]...)
}

func (s *script) build(args []string) {
	s.spraycan(0, slices.Concat([]string{"build", "--key", s.user.Key, "-o"}, args)...)
}

func (s *script) buildFails(args []string) {
	build := []string{"build", "--key", s.user.Key, "-o", "failed.tar"}
	s.spraycan(s.number(args[0]), slices.Concat(build, args[1:])...)
	require.Empty(s.t, s.matches("*failed.tar*"))
}

func (s *script) fake(args []string) {
	s.user.WriteScript("bin/"+args[0], "#!/bin/sh\n"+s.lines(args[1:]))
}

func (s *script) need(args []string) {
	switch args[0] {
	case "tool":
		for _, program := range args[1:] {
			need.Tool(s.t, program)
		}
	case "shared":
		s.Setenv("SHARED", need.Shared(s.t, ""))
	default:
		s.Fatalf("need takes tool or shared, not %s", args[0])
	}
}
