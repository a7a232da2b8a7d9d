package deploy

import (
	"slices"
	"strings"
)

// arguments are the user's, for ansible-playbook.
type arguments []string

// isOption reports whether arg is the option, or an abbreviation that Ansible accepts for it, and
// whether its value is in the same word.
func isOption(arg, option string) (is, hasValue bool) {
	if !strings.HasPrefix(option, "--") {
		return strings.HasPrefix(arg, option), len(arg) > len(option)
	}
	name, _, hasValue := strings.Cut(arg, "=")
	return len(name) >= len("--ta") && strings.HasPrefix(option, name), hasValue
}

func (a arguments) has(options ...string) bool {
	return len(a.without(options...)) < len(a)
}

// without drops options, each with the word after it unless it holds its value.
func (a arguments) without(options ...string) arguments {
	var kept arguments
	for i := 0; i < len(a); i++ {
		hasValue := false
		if !slices.ContainsFunc(options, func(option string) (is bool) {
			is, hasValue = isOption(a[i], option)
			return is
		}) {
			kept = append(kept, a[i])
		} else if !hasValue {
			i++
		}
	}
	return kept
}

// forAnyPlaybook keeps what says which hosts to reach and how, and drops what picks kubespray's tasks.
func (a arguments) forAnyPlaybook() arguments {
	return slices.DeleteFunc(a.without("-t", "--tags", "--skip-tags", "--start-at-task"), func(arg string) bool { return arg == "--step" })
}

// onlyList holds if Ansible will reach no host.
func (a arguments) onlyList() bool {
	return a.has("--list-hosts", "--list-tasks", "--list-tags", "--syntax-check", "-h", "--help", "--version")
}

// changeNothing holds if a run that succeeds has left the cluster as it was.
func (a arguments) changeNothing() bool { return a.onlyList() || a.has("-C", "--check") }

// partial holds if hosts or tasks are left out.
func (a arguments) partial() bool { return a.has("-l", "--limit", "-t", "--tags", "--start-at-task") }
