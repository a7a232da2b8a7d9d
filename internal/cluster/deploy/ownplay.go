package deploy

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/overrides"
)

//go:embed spraycan_answer.py
var answerPlugin []byte

// maxAnswers is the most that one host may answer in one play.
const maxAnswers = 32 << 20

// Play is one of spraycan's own playbooks. It runs as root on the nodes, with the inventory, the
// derived groups, the bastion and the overrides. It gets no cached facts, and leaves none.
type Play struct {
	// Purpose names the step, such as "renewing the certificates of cp1".
	Purpose string
	// Files are the playbook and what it needs, such as roles/. The node role is put beside them.
	Files fs.FS
	// Playbook is a path in Files.
	Playbook string
	// Hosts take the place of the user's --limit, if there are any.
	Hosts []string
	// Vars are extra variables: a struct with yaml tags, or a map. No text in them is taken for a template.
	Vars any
	// ReadOnly marks a play that changes nothing. It runs in a dry run too, shows Ansible's output only
	// if it fails, and does not wait long for a host that is down.
	ReadOnly bool
}

// Play runs a playbook. If that fails, the error is a fault.Playbook. A dry run only names the step.
func (s *Session) Play(ctx context.Context, p Play) error {
	_, err := Ask[struct{}](ctx, s, p)
	return err
}

// Ask runs a playbook as [Session.Play] does, and returns by host what its spraycan_answer tasks have
// said. The arguments of each such task are decoded as JSON, in turn, into the host's one T. If the
// playbook fails, the answers that came before are returned with the error.
func Ask[T any](ctx context.Context, s *Session, p Play) (map[string]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := s.run
	if r.DryRun && !p.ReadOnly {
		r.sayWould(p.Purpose, p.Hosts)
		return nil, nil
	}
	dir, remove, err := fileio.Scratch(os.TempDir(), "spraycan-play-")
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := p.write(dir); err != nil {
		return nil, err
	}
	args := append(r.args.forAnyPlaybook(), "-e", "@"+filepath.Join(dir, "spraycan-vars.yml"))
	playErr := r.runPlay(ctx, play{
		purpose:   p.Purpose,
		playbook:  filepath.Join(dir, p.Playbook),
		args:      append(args, limitTo(p.Hosts)...),
		env:       []string{"ANSIBLE_CACHE_PLUGIN=memory", "SPRAYCAN_ANSWERS=" + filepath.Join(dir, "answers")},
		users:     true,
		onNodes:   true,
		quiet:     p.ReadOnly,
		impatient: p.ReadOnly,
	})
	answers, err := readAnswers[T](filepath.Join(dir, "answers"))
	return answers, errors.Join(playErr, err)
}

func (p Play) write(dir string) error {
	vars, err := literalVars(p.Vars)
	if err != nil {
		return err
	}
	plugins := filepath.Join(dir, filepath.Dir(p.Playbook), "action_plugins")
	return errors.Join(
		os.CopyFS(dir, p.Files),
		os.CopyFS(dir, overrides.Playbook()),
		os.Mkdir(filepath.Join(dir, "answers"), 0o700),
		os.MkdirAll(plugins, 0o700),
		os.WriteFile(filepath.Join(plugins, "spraycan_answer.py"), answerPlugin, 0o600),
		os.WriteFile(filepath.Join(dir, "spraycan-vars.yml"), vars, 0o600),
	)
}

// literalVars returns a file of variables in which Ansible takes no text for a template.
func literalVars(vars any) ([]byte, error) {
	if vars == nil {
		return []byte("{}\n"), nil
	}
	var node yaml.Node
	if err := node.Encode(vars); err != nil {
		return nil, err
	}
	markLiteral(&node)
	return yaml.Marshal(&node)
}

func markLiteral(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" {
		node.Style = yaml.DoubleQuotedStyle
		// Under this tag Ansible would read "1" as a number, so only what needs it gets it.
		if strings.Contains(node.Value, "{") {
			node.Tag = "!unsafe"
		}
	}
	for _, child := range node.Content {
		markLiteral(child)
	}
}

func readAnswers[T any](dir string) (map[string]T, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	answers := map[string]T{}
	for _, file := range files {
		data, err := text.ReadFile(filepath.Join(dir, file.Name()), maxAnswers)
		if err != nil {
			return answers, err
		}
		var line struct {
			Host   string
			Answer T
		}
		for encoded := range bytes.Lines(data) {
			if err := json.Unmarshal(encoded, &line); err != nil {
				return answers, fmt.Errorf("reading the answer of %s: %w", text.Printable(line.Host), err)
			}
			answers[line.Host] = line.Answer
		}
	}
	return answers, nil
}

// limitTo returns the option that keeps a playbook to some hosts. Of several, Ansible takes the last.
func limitTo(hosts []string) []string {
	if len(hosts) == 0 {
		return nil
	}
	return []string{"--limit=" + strings.Join(hosts, ",")}
}

func (j *journal) sayWould(purpose string, hosts []string) {
	if len(hosts) > 0 {
		purpose += " (on " + strings.Join(hosts, ", ") + ")"
	}
	j.log.Printf("A real run goes on with %s", purpose)
}
