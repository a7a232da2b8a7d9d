package debian

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Apt is this machine's apt with sources, state and settings of its own. It installs nothing, but
// it can update, download and simulate, for any architecture.
type Apt struct{ Dir string }

// NewApt makes or reopens an apt root in dir, on which nothing is installed. The first
// architecture is its own.
func NewApt(dir string, arches ...string) (*Apt, error) {
	a := &Apt{dir}
	var problems []error
	for _, sub := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"} {
		problems = append(problems, os.MkdirAll(filepath.Join(dir, sub), 0o755))
	}
	config := fmt.Sprintf(`Dir %q; Dir::State::status %q; APT::Architecture %q; APT::Architectures %q;
APT::Sandbox::User "root"; Acquire::Languages "none"; Acquire::PDiffs "false"; Acquire::Retries "3";
`, dir, filepath.Join(dir, "status"), arches[0], strings.Join(arches, ","))
	return a, errors.Join(errors.Join(problems...), a.Write("apt.conf", config), a.Write("status", ""))
}

// Write writes a file of the root, such as "etc/apt/sources.list" or dpkg's "status".
func (a *Apt) Write(name, content string) error {
	path := filepath.Join(a.Dir, name)
	if old, err := os.ReadFile(path); err == nil && string(old) == content {
		return nil // a new date would make apt rebuild its cache
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// Get runs apt-get and returns its output, which a failure carries too.
func (a *Apt) Get(args ...string) (string, error) { return output(a.command("apt-get", args...)) }

func (a *Apt) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = a.Dir, append(os.Environ(), "APT_CONFIG="+filepath.Join(a.Dir, "apt.conf"), "LC_ALL=C")
	return command
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%.300s: %w\n%s", command, err, out)
	}
	return string(out), err
}
