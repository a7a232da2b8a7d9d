package scripts

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"write":           {run: (*script).write, minArgs: 1},
		"append":          {run: (*script).appendLines, minArgs: 2},
		"write-bytes":     {run: (*script).writeBytes, minArgs: 2},
		"save-on-windows": {run: (*script).saveOnWindows, minArgs: 2},
		"noise":           {run: (*script).noise, minArgs: 3},
		"size":            {run: (*script).size, minArgs: 2},
		"blob":            {run: (*script).blob, minArgs: 3},
		"replace":         {run: (*script).replace, minArgs: 3},
		"checksum":        {run: (*script).checksum, minArgs: 2},
		"snapshot":        {run: (*script).snapshot, minArgs: 2},
		"glob":            {run: (*script).glob, minArgs: 1, negatable: true},
	})
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// lines joins LINE arguments into a text.
func (s *script) lines(args []string) string {
	var text strings.Builder
	for _, line := range args {
		if file, ok := strings.CutPrefix(line, "@"); ok {
			line = variable.ReplaceAllStringFunc(s.ReadFile(file), s.expand)
		}
		text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}

func (s *script) expand(reference string) string { return os.Expand(reference, s.Getenv) }

// relative returns a path of the script as the harness takes it, relative to $WORK.
func (s *script) relative(name string) string {
	path, err := filepath.Rel(s.user.Dir, s.MkAbs(name))
	s.Check(err)
	return path
}

func (s *script) writeFile(name, content string) { s.user.Write(s.relative(name), content) }

func (s *script) write(args []string) {
	if args[0] == "-x" {
		s.user.WriteScript(s.relative(args[1]), s.lines(args[2:]))
		return
	}
	s.writeFile(args[0], s.lines(args[1:]))
}

func (s *script) writeBytes(args []string) {
	content, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	s.Check(err)
	s.writeFile(args[0], content)
}

func (s *script) saveOnWindows(args []string) {
	s.writeFile(args[1], "\ufeff"+strings.ReplaceAll(s.ReadFile(args[0]), "\n", "\r\n"))
}

func (s *script) noise(args []string) {
	s.writeFile(args[0], string(upstream.Noise(byte(s.number(args[1])), s.number(args[2]))))
}

func (s *script) appendLines(args []string) {
	s.writeFile(args[0], s.ReadFile(args[0])+s.lines(args[1:]))
}

func (s *script) replace(args []string) {
	text := s.ReadFile(args[0])
	require.Contains(s.t, text, args[1])
	s.writeFile(args[0], strings.Replace(text, args[1], args[2], 1))
}

func (s *script) checksum(args []string) {
	s.Setenv(args[0], upstream.Checksum([]byte(s.ReadFile(args[1]))))
}

func (s *script) size(args []string) { s.Setenv(args[0], strconv.Itoa(len(s.ReadFile(args[1])))) }

func (s *script) blob(args []string) { s.Setenv(args[0], blobPath(args[1], args[2])) }

func blobPath(store, digest string) string {
	return store + "/blobs/sha256/" + strings.TrimPrefix(digest, "sha256:")
}

func (s *script) snapshot(args []string) {
	var listing strings.Builder
	dir := os.DirFS(s.MkAbs(args[0]))
	s.Check(fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			data, err = fs.ReadFile(dir, path)
		}
		fmt.Fprintln(&listing, path, upstream.Checksum(data))
		return err
	}))
	s.writeFile(args[1], listing.String())
}

func (s *script) matches(pattern string) []string {
	paths, err := filepath.Glob(s.MkAbs(pattern))
	s.Check(err)
	return paths
}

func (s *script) glob(args []string) {
	pattern := args[len(args)-1]
	paths := s.matches(pattern)
	if count, ok := strings.CutPrefix(args[0], "-count="); ok {
		s.expect(len(paths) == s.number(count), "%s paths match %s; found %q", count, pattern, paths)
	} else {
		s.expect(len(paths) > 0, "a path matches %s; found %q", pattern, paths)
	}
	if len(paths) > 0 {
		s.Setenv("MATCH", paths[0])
	}
}
