package scripts

import (
	"io/fs"
	"os"
	"strings"

	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"pod":        {run: (*script).pod, minArgs: 2},
		"pack":       {run: (*script).pack, minArgs: 2},
		"pack-chart": {run: (*script).packChart, minArgs: 3},
		"add-chart":  {run: (*script).addChart, minArgs: 3},
		"push-chart": {run: (*script).pushChart, minArgs: 1},
	})
}

func (s *script) pod(args []string) { s.writeFile(args[0], upstream.Pod("name: app", args[1])) }

// filesIn maps each path below a directory to its content.
func (s *script) filesIn(dir string) map[string]string {
	files := map[string]string{}
	s.Check(fs.WalkDir(os.DirFS(s.MkAbs(dir)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = s.ReadFile(dir + "/" + path)
		}
		return err
	}))
	return files
}

func (s *script) pack(args []string) {
	s.writeFile(args[0], string(upstream.Tarball(s.filesIn(args[1]))))
}

// chart returns the archive for the arguments NAME VERSION [DIR|@FILE].
func (s *script) chart(args []string) []byte {
	if len(args) == 2 {
		return upstream.Chart(args[0], args[1], nil)
	}
	if file, ok := strings.CutPrefix(args[2], "@"); ok {
		return []byte(s.ReadFile(file))
	}
	return upstream.Chart(args[0], args[1], s.filesIn(args[2]))
}

func (s *script) packChart(args []string) { s.writeFile(args[0], string(s.chart(args[1:]))) }

func (s *script) addChart(args []string) {
	s.upstream().AddChart(args[0], args[1], args[2], s.chart(args[1:]))
}

func (s *script) pushChart(args []string) {
	_, err := s.upstream().AddImage("example.org/any:1") // which makes example.org one of the upstreams
	s.Check(err)
	registry := strings.Replace(s.upstream().URL, "http", "oci", 1)
	s.run(0, "helm", "push", "--plain-http", args[0], registry+"/example.org/charts")
}
