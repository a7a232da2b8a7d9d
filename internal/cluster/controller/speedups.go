package controller

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// speedups spare Ansible from compiling the same templates and modules again and again. Python runs the .pth file
// when it starts.
//
//go:embed spraycan_*.py spraycan.pth
var speedups embed.FS

// speedupsText is all their content, so that a site makes its virtualenvs again when they change.
func speedupsText() string {
	var text strings.Builder
	entries, _ := speedups.ReadDir(".") // Embedded files can always be read.
	for _, entry := range entries {
		content, _ := speedups.ReadFile(entry.Name())
		text.Write(content)
	}
	return text.String()
}

// addSpeedups puts them among a virtualenv's packages, if those have Ansible's Jinja.
func addSpeedups(packages string) error {
	if _, err := os.Stat(filepath.Join(packages, "jinja2")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return os.CopyFS(packages, speedups)
}
