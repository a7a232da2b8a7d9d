package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
)

// fileOptions take the path of one file.
const fileOptions = `--private-key --key-file --vault-password-file --vault-pass-file --become-pass-file
	--become-password-file --conn-pass-file --connection-password-file -M --module-path`

// path returns the file that an option names, and what comes before that in its value.
func (o option) path() (prefix, path string) {
	switch {
	case slices.Contains(strings.Fields(fileOptions), o.name):
		return "", o.value
	case o.name == "--vault-id":
		at := strings.Index(o.value, "@") + 1
		if o.value[at:] != "prompt" {
			return o.value[:at], o.value[at:]
		}
	case o.isExtraVars() && strings.HasPrefix(o.value, "@"):
		return "@", o.value[1:]
	}
	return "", ""
}

func (o option) isExtraVars() bool { return o.name == "-e" || o.name == "--extra-vars" }

// ansibleSettings returns what an environment keeps for Ansible after a setup.
func ansibleSettings(present environment.Ansible, setup Setup) (settings environment.Ansible, err error) {
	settings = present
	if setup.AnsibleArgs != nil {
		settings.Args, err = keepable(setup.AnsibleArgs)
		if err != nil {
			return settings, err
		}
	}
	switch setup.AnsibleConfig {
	case "":
	case searchForConfig:
		settings.Config = ""
	case environment.NoConfig:
		settings.Config = environment.NoConfig
	default:
		settings.Config, err = keepablePath("--ansible-config", setup.AnsibleConfig)
	}
	return settings, err
}

// keepable returns arguments that mean the same in any directory. It refuses those that must not last.
func keepable(words []string) ([]string, error) {
	args, err := parseArguments(words)
	if err != nil {
		return nil, err
	}
	if args.changeNothing() || len(args.limits()) > 0 || slices.ContainsFunc(args, option.picksTasks) {
		return nil, fault.Usage.Errorf("an environment does not keep --limit, --check, or an option that picks tasks " +
			"or only lists, as no run would ever be complete; pass it to the run")
	}
	if args.has("-i", "--inventory", "--inventory-file") {
		return nil, fault.Usage.Errorf("put -i before the --, once for each of the environment's inventories")
	}
	for i, o := range args {
		if err := checkNoSecret(o); err != nil {
			return nil, err
		}
		prefix, path := o.path()
		if path == "" {
			continue
		}
		path, err = keepablePath(o.name, path)
		if err != nil {
			return nil, err
		}
		args[i].words = []string{o.name, prefix + path}
	}
	return args.words(), nil
}

// keepablePath makes a path absolute. One that begins with ~/ stays, and so is each operator's own.
func keepablePath(flag, path string) (string, error) {
	info, err := os.Stat(expandHome(path))
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		err = fmt.Errorf("%s is no plain file", path)
	}
	if err != nil {
		return "", fault.Usage.Errorf("each run has to read what %s names: %w", flag, err)
	}
	if strings.HasPrefix(path, "~/") {
		return path, nil
	}
	return filepath.Abs(path)
}

// checkNoSecret fails for a password in an option, as all who can see an environment can read its arguments.
func checkNoSecret(o option) error {
	holdsSecret := secret.InURL(o.value)
	if _, path := o.path(); o.isExtraVars() && path == "" {
		mapping, err := readExtra(o.value, nil)
		if err != nil {
			return fault.Usage.Errorf("the extra variables cannot be read: %w", err)
		}
		holdsSecret = holdsSecret || mapping != nil && len(secret.InYAML(mapping)) > 0
	}
	if holdsSecret {
		return fault.Usage.Errorf("%s seems to hold a password, which anyone could read in `spraycan env show`; "+
			"put it in a file, which ansible-vault may encrypt, and keep -e @FILE", o.name)
	}
	return nil
}

// keptArguments returns the environment's arguments. An operator who may only look at root's environment
// runs no playbook, and need not be able to read the files that they name.
func (w *workspace) keptArguments() (arguments, error) {
	if !w.env.Writable() {
		return nil, nil
	}
	args, err := parseArguments(w.env.Ansible.Args)
	if err != nil {
		return nil, w.blameKept(err)
	}
	for _, o := range args {
		_, path := o.path()
		if path == "" {
			continue
		}
		_, err := os.Stat(expandHome(path))
		if err == nil {
			err = w.env.Operators().CheckTree(expandHome(path))
		}
		if err != nil {
			return nil, w.blameKept(err)
		}
	}
	return args, nil
}

func (w *workspace) blameKept(err error) error {
	return fault.Usage.Errorf("the Ansible arguments of environment %s: %w\n"+
		"`spraycan env update %[1]s -- ARGS` replaces them", w.env.Name, err)
}
