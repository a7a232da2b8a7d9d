package controller

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
)

// speedups spare Ansible from compiling the same templates and modules again and again. Python runs the .pth file
// when it starts.
//
//go:embed spraycan_*.py spraycan.pth
var speedups embed.FS

// addSpeedups puts them among a virtualenv's packages, if those have Ansible's Jinja.
func addSpeedups(packages string) error {
	if _, err := os.Stat(filepath.Join(packages, "jinja2")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return os.CopyFS(packages, speedups)
}
