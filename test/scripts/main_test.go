package scripts

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) {
	topics, err := os.ReadDir("testdata")
	require.NoError(t, err)
	for _, topic := range topics {
		t.Run(topic.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:                filepath.Join("testdata", topic.Name()),
				Setup:              setUp,
				Condition:          condition,
				Cmds:               bindCommands(),
				RequireUniqueNames: true,
			})
		})
	}
}

// condition answers for the conditions in brackets that testscript does not know.
func condition(name string) (bool, error) {
	if name == "root" {
		return os.Geteuid() == 0, nil
	}
	return false, fmt.Errorf("there is no condition %q", name)
}

// command is a word that scripts can use. doc.go lists them.
type command struct {
	run       func(s *script, args []string)
	minArgs   int
	negatable bool
}

// commands has each file's commands, which it adds with register.
var commands = map[string]command{}

func register(more map[string]command) {
	for name, c := range more {
		if _, taken := commands[name]; taken {
			panic("two commands are called " + name)
		}
		commands[name] = c
	}
}

// script is the state of one running script.
type script struct {
	*testscript.TestScript

	t       testing.TB
	user    *harness.User
	negated bool // whether the current line begins with !

	server *upstream.Server
	site   *harness.Site
}

type scriptKey struct{}

func setUp(env *testscript.Env) error {
	s := &script{}
	env.Values[scriptKey{}] = s
	t := env.T().(testing.TB)
	s.user = harness.In(t, env.WorkDir)
	s.t = scriptT{t, s}
	s.user.T = s.t
	s.user.Env = append(s.user.Env, "PATH="+s.user.Path("bin")+":"+os.Getenv("PATH"))

	env.Vars = append(env.Vars, s.user.Env...)
	env.Setenv("LANG", "C.UTF-8")
	env.Setenv("TMPDIR", os.TempDir()) // One below $WORK is too long for Ansible's sockets.
	env.Setenv("SPRAYCAN", s.user.Binary)
	env.Setenv("GOARCH", runtime.GOARCH)
	env.Setenv("GOOS", runtime.GOOS)
	env.Setenv("TEST_BINARY", os.Args[0])
	env.Setenv("KEY", s.user.Key)
	env.Setenv("PUB", s.user.Pub)
	return os.Remove(s.user.Path(".tmp"))
}

func bindCommands() map[string]func(*testscript.TestScript, bool, []string) {
	bound := map[string]func(*testscript.TestScript, bool, []string){}
	for name, c := range commands {
		bound[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated && !c.negatable {
				ts.Fatalf("%s cannot be negated", name)
			}
			if len(args) < c.minArgs {
				ts.Fatalf("%s takes at least %d arguments: see doc.go", name, c.minArgs)
			}
			s := ts.Value(scriptKey{}).(*script)
			s.TestScript = ts
			s.negated = negated
			c.run(s, args)
		}
	}
	return bound
}

// expect fails the script unless a condition holds or, on a negated line, unless it does not.
func (s *script) expect(holds bool, format string, args ...any) {
	switch {
	case holds && s.negated:
		s.Fatalf("expected the opposite of: "+format, args...)
	case !holds && !s.negated:
		s.Fatalf("expected: "+format, args...)
	}
}

// scriptT lets helpers that take a testing.TB work within a script.
type scriptT struct {
	testing.TB

	script *script
}

// Errorf fails the script at its current line.
func (t scriptT) Errorf(format string, args ...any) { t.script.Fatalf(format, args...) }

// Cleanup runs f before the script's directory is removed.
func (t scriptT) Cleanup(f func()) { t.script.Defer(f) }
