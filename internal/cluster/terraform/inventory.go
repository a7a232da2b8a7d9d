package terraform

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	hostsOutput = "kubespray_hosts"
	varsOutput  = "kubespray_vars"
)

type (
	variables = map[string]any
	group     struct {
		Hosts    map[string]*yaml.Node `yaml:"hosts,omitempty"`
		Vars     *yaml.Node            `yaml:"vars,omitempty"`
		Children map[string]*group     `yaml:"children,omitempty"`
	}
)

// plainName matches a host or group. Ansible would read brackets as a range, and a colon as a port.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// Inventory turns outputs into a YAML inventory. No error quotes a variable, which may be sensitive.
func Inventory(outputs []byte) ([]byte, error) {
	var all map[string]struct{ Value json.RawMessage }
	if json.Unmarshal(outputs, &all) != nil {
		return nil, errors.New("it is not what `terraform output -json` prints; name no output in that command")
	}
	if all[hostsOutput].Value == nil {
		return nil, fmt.Errorf("there is no output %s%s\napply the configuration first, or pass --apply",
			hostsOutput, text.DidYouMean(hostsOutput, slices.Sorted(maps.Keys(all))))
	}
	var hosts map[string]variables
	if json.Unmarshal(all[hostsOutput].Value, &hosts) != nil || len(hosts) == 0 {
		return nil, fmt.Errorf("the output %s must map each host's name to an object", hostsOutput)
	}
	root := &group{Hosts: map[string]*yaml.Node{}, Children: map[string]*group{}}
	var failures []error
	if raw := all[varsOutput].Value; raw != nil {
		var vars variables
		if json.Unmarshal(raw, &vars) != nil {
			failures = append(failures, fmt.Errorf("the output %s must be an object", varsOutput))
		}
		root.Vars = literal(vars)
	}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		failures = append(failures, root.add(name, hosts[name]))
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	// Older releases of kubespray do not derive this group.
	cluster := root.child(kubespray.ClusterGroup)
	cluster.Children = map[string]*group{kubespray.ControlPlaneGroup: {}, kubespray.NodeGroup: {}}
	return yaml.Marshal(map[string]*group{"all": root})
}

func (g *group) child(name string) *group {
	if g.Children[name] == nil {
		g.Children[name] = &group{Hosts: map[string]*yaml.Node{}}
	}
	return g.Children[name]
}

func (g *group) add(host string, vars variables) error {
	if !plainName.MatchString(host) {
		return fmt.Errorf("%s: %q is not a host name", hostsOutput, host)
	}
	groups, _ := vars["groups"].([]any)
	if len(groups) == 0 {
		return fmt.Errorf("%s: %s needs a list of groups, such as groups = [%q]",
			hostsOutput, host, kubespray.NodeGroup)
	}
	for _, item := range groups {
		name, _ := item.(string)
		if !plainName.MatchString(name) || name == "all" {
			return fmt.Errorf("%s: the groups of %s must be names, and other than all", hostsOutput, host)
		}
		g.child(name).Hosts[host] = literal(variables{})
	}
	delete(vars, "groups")
	g.Hosts[host] = literal(vars)
	return nil
}

var templateMark = regexp.MustCompile(`\{[{%#]`)

// literal returns a JSON value as YAML in which Ansible finds no template. A null attribute is left out.
func literal(value any) *yaml.Node {
	node := &yaml.Node{}
	switch v := value.(type) {
	case variables:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key] != nil {
				node.Content = append(node.Content, literal(key), literal(v[key]))
			}
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range v {
			node.Content = append(node.Content, literal(item))
		}
	case string:
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: v, Style: yaml.DoubleQuotedStyle}
		if templateMark.MatchString(v) {
			node.Tag = "!unsafe"
		}
	default:
		encoded, _ := json.Marshal(v) // It came from JSON.
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: string(encoded)}
	}
	return node
}
