package overrides

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/gap"
)

const containerdTasks = "roles/container-engine/containerd/tasks/main.yml"

var (
	hostsMode   = regexp.MustCompile(`(?m)^( +)(dest: .*/hosts\.toml["']?\n)(?: +mode: .*\n)?`)
	mirrorsLoop = regexp.MustCompile(`(?m)^( +)(?:loop|with_items): .*containerd_registries_mirrors.*\n`)
	privateMode = regexp.MustCompile(`^0[0-7]{2}0$`)
	// silent is a no_log that holds, given that the overrides switch unsafe_show_logs off.
	silent = regexp.MustCompile(`^(?i:true|yes)$|^\{\{ *not \(?unsafe_show_logs( *\| *bool)?\)? *\}\}$`)
)

// hideHostsLogin keeps the header in hosts.toml from other users of a node, and from Ansible's output.
// Every release that can write a header does both, but a fork or a backport may not.
func (h *host) hideHostsLogin() {
	content, err := fs.ReadFile(h.Tree, containerdTasks)
	if err != nil {
		return // A tree without the role's tasks writes nothing.
	}
	if !strings.Contains(string(content), path.Base(hostsTemplate)) {
		h.gaps.Add(gap.Gap{
			ID: "containerd-login",
			What: containerdTasks + " does not write hosts.toml, so the login in that file may show " +
				"in Ansible's output and to other users of a node",
			Fix: "use an endpoint with no login; " +
				"or give the task that writes it no_log and mode 0640, then waive this",
			Always: true,
		})
		return
	}
	private, quiet := auditHostsTasks(string(content))
	if private && quiet {
		return
	}
	const why = "to keep containerd's login from logs and from other users of a node"
	h.patch(containerdTasks, why, func(content string) string {
		edited := content
		if !private {
			edited = hostsMode.ReplaceAllString(edited, "$1$2${1}mode: \"0640\"\n")
		}
		if !quiet {
			edited = mirrorsLoop.ReplaceAllString(edited, "$0${1}no_log: true\n")
		}
		if private, quiet := auditHostsTasks(edited); !private || !quiet {
			return content
		}
		return edited
	})
}

type task struct {
	NoLog     string    `yaml:"no_log"`
	Block     []task    `yaml:"block"`
	Loop      yaml.Node `yaml:"loop"`
	WithItems yaml.Node `yaml:"with_items"`
	Template  yaml.Node `yaml:"template"`
	Builtin   yaml.Node `yaml:"ansible.builtin.template"`
}

// auditHostsTasks reports whether hosts.toml is written, and with no access for others, and whether
// no task shows a mirror. Ansible prints each item of a loop, so that goes for the directories' task too.
func auditHostsTasks(content string) (private, quiet bool) {
	var tasks []task
	if yaml.Unmarshal([]byte(content), &tasks) != nil {
		return false, false
	}
	var modes []string
	quiet = true
	for _, t := range flatten(tasks, "") {
		mode, writes := t.hostsMode()
		if writes {
			modes = append(modes, mode)
		}
		if writes || strings.Contains(t.Loop.Value+t.WithItems.Value, "containerd_registries_mirrors") {
			quiet = quiet && silent.MatchString(t.NoLog)
		}
	}
	isOpen := func(mode string) bool { return !privateMode.MatchString(mode) }
	private = len(modes) > 0 && !slices.ContainsFunc(modes, isOpen)
	return private, quiet
}

// flatten returns the tasks inside blocks too, each with the no_log that it inherits.
func flatten(tasks []task, noLog string) (flat []task) {
	for _, t := range tasks {
		if t.NoLog == "" {
			t.NoLog = noLog
		}
		flat = append(flat, t)
		flat = append(flat, flatten(t.Block, t.NoLog)...)
	}
	return flat
}

func (t task) hostsMode() (mode string, writes bool) {
	for _, module := range []yaml.Node{t.Template, t.Builtin} {
		var args struct{ Src, Mode string }
		if module.Decode(&args) == nil && args.Src == path.Base(hostsTemplate) {
			return args.Mode, true
		}
	}
	return "", false
}
