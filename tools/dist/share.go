package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

var completions = map[string]string{
	"bash": "bash-completion/completions/spraycan",
	"zsh":  "zsh/site-functions/_spraycan",
	"fish": "fish/vendor_completions.d/spraycan.fish",
}

// program runs spraycan and returns what it prints.
type program func(args ...string) (string, error)

func binaryProgram(binary string) program {
	return func(args ...string) (string, error) {
		out, err := exec.Command(binary, args...).Output()
		if err != nil {
			return "", fmt.Errorf("%s %s: %w", binary, strings.Join(args, " "), err)
		}
		return string(out), nil
	}
}

func writeShare(binary, dir string) error {
	spraycan := binaryProgram(binary)
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	files := map[string]string{"spraycan/spraycan.schema.json": string(manifests.SpecSchema()), "doc/spraycan/LICENSE": string(license)}
	for shell, path := range completions {
		if files[path], err = spraycan("completion", shell); err != nil {
			return err
		}
	}
	pages, err := readPages(spraycan, nil, "Take kubespray across an air gap")
	if err != nil {
		return err
	}
	for _, page := range pages {
		files["man/man1/"+page.name()+".1"] = page.roff()
	}
	for name, content := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}
