package overrides

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// marshal writes settings under their sections' titles.
func marshal(heading string, settings []setting) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s\n", strings.ReplaceAll(heading, "\n", "\n# "))
	for i, s := range settings {
		if i == 0 || s.section != settings[i-1].section {
			fmt.Fprintf(&out, "\n# %s\n", s.section.title())
		}
		definition, err := ansible.Marshal(jinja.NewDict(s.name, s.value))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		out.Write(definition)
	}
	return out.Bytes(), nil
}
