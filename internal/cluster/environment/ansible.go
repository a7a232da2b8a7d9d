package environment

import (
	"fmt"
	"io"
	"strings"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
)

// NoConfig is the Config of an environment whose runs read no ansible.cfg but kubespray's.
const NoConfig = "none"

// Ansible is what each run of an environment gives ansible-playbook.
type Ansible struct {
	// Args come before those of the run. They hold no secret.
	Args []string `json:"args,omitempty"`
	// Config is the path of the user's ansible.cfg, or NoConfig. Without it, a run looks where Ansible does.
	Config string `json:"config,omitempty"`
}

func (a Ansible) print(table io.Writer) {
	if len(a.Args) > 0 {
		var words []string
		for _, word := range a.Args {
			words = append(words, process.Quote(word))
		}
		fmt.Fprintf(table, "ansible arguments\t%s\n", text.Printable(strings.Join(words, " ")))
	}
	if a.Config != "" {
		fmt.Fprintf(table, "ansible.cfg\t%s\n", text.Printable(a.Config))
	}
}
