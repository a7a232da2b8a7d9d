package controller

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
)

//go:embed spraycan_templates.py
var templateCache []byte

// addTemplateCache has the Python of a virtualenv's packages keep the templates that Ansible compiles. Compiling them
// again at each use takes most of the time of kubespray's download tasks.
func addTemplateCache(packages string) error {
	if _, err := os.Stat(filepath.Join(packages, "jinja2")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	const module = "spraycan_templates"
	return errors.Join(
		os.WriteFile(filepath.Join(packages, module+".py"), templateCache, 0o644),
		os.WriteFile(filepath.Join(packages, module+".pth"), []byte("import "+module+"\n"), 0o644))
}
