// Package ansiblecfg finds and reads ansible.cfg.
package ansiblecfg

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Config is an ansible.cfg.
type Config struct {
	path   string
	values map[[2]string]string // by section and key
}

// Find returns the ansible.cfg that Ansible would read, run in workDir, or "" for none.
func Find(getenv func(string) string, workDir string) string {
	var paths []string
	if named := getenv("ANSIBLE_CONFIG"); named != "" {
		if rest, ok := strings.CutPrefix(named, "~/"); ok {
			named = filepath.Join(getenv("HOME"), rest)
		} else if !filepath.IsAbs(named) {
			named = filepath.Join(workDir, named)
		}
		paths = append(paths, named, filepath.Join(named, "ansible.cfg"))
	}
	// Ansible passes over a directory in which anyone could have left one.
	if info, err := os.Stat(workDir); err == nil && info.Mode()&0o002 == 0 {
		paths = append(paths, filepath.Join(workDir, "ansible.cfg"))
	}
	for _, path := range append(paths, filepath.Join(getenv("HOME"), ".ansible.cfg"), "/etc/ansible/ansible.cfg") {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// Load reads the file that [Find] gives. Without one it is empty.
func Load(getenv func(string) string, workDir string) (*Config, error) {
	return ReadIfThere(Find(getenv, workDir))
}

// Read reads one file.
func Read(path string) (*Config, error) {
	content, err := text.ReadFile(path, 1<<20)
	if err != nil {
		return nil, err
	}
	path, err = filepath.Abs(path)
	return &Config{path, parseConfig(string(content))}, err
}

// ReadIfThere is [Read], for which a file that does not exist has no settings.
func ReadIfThere(path string) (*Config, error) {
	config, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	}
	return config, err
}

// Path returns the file's absolute path.
func (c *Config) Path() string { return c.path }

// Get returns a setting, or "".
func (c *Config) Get(section, key string) string { return c.values[[2]string{section, key}] }

// Paths returns a list of paths, fit for a variable. Relative ones are made absolute, as in the
// file they start from its directory.
func (c *Config) Paths(section, key string) string {
	paths := filepath.SplitList(c.Get(section, key))
	for i, path := range paths {
		path = strings.TrimSpace(path)
		if path != "" && !strings.ContainsAny(path[:1], "/~$") {
			path = filepath.Join(filepath.Dir(c.path), path)
		}
		paths[i] = path
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

var configComment = regexp.MustCompile(`^\s*[#;].*|\s;.*`)

// parseConfig follows Python's configparser, in which a line that is indented further than its
// key goes on with the value.
func parseConfig(content string) map[[2]string]string {
	values := map[[2]string]string{}
	var section, key string
	var keyIndent int
	for line := range strings.SplitSeq(content, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(configComment.ReplaceAllString(line, ""))
		switch split := strings.IndexAny(line, "=:"); {
		case line == "":
		case key != "" && indent > keyIndent:
			values[[2]string{section, key}] += "\n" + line
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			key = ""
		case split > 0:
			key = strings.ToLower(strings.TrimSpace(line[:split]))
			keyIndent = indent
			values[[2]string{section, key}] = strings.TrimSpace(line[split+1:])
		}
	}
	return values
}
