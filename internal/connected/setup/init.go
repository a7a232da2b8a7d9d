// Package setup writes the files that a project starts with: the spec ([Init]) and the signing key ([Keygen]).
package setup

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// DefaultKubespray is the release that a new spec pins unless told another.
const DefaultKubespray = "v2.31.0"

//go:embed spec.yaml.tmpl
var specTemplate string

// Draft is what a new spec is filled in with.
type Draft struct {
	Name      string
	Kubespray string
	// Inventories are relative to the working directory.
	Inventories []string
	// Systems are written "ubuntu-24.04", "ubuntu-24.04/arm64" or "none".
	Systems []string
}

// Init writes a commented spec at path, unless a file is there.
func Init(path string, draft Draft, log *ui.Log) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; edit it, or name another file with -f", path)
	}
	spec := &manifests.Spec{Name: draft.Name, Kubespray: &manifests.Kubespray{Version: draft.Kubespray}}
	if project.IsSource(draft.Kubespray) {
		spec.Kubespray = &manifests.Kubespray{Source: project.SourceFromSpec(path, draft.Kubespray)}
	}
	for _, inventory := range draft.Inventories {
		if _, err := os.Stat(inventory); err != nil {
			return fault.Usage.Errorf("inventory: %w", err)
		}
		spec.Inventories = append(spec.Inventories, project.PathFromSpec(path, inventory))
	}
	if err := draft.addNodes(spec); err != nil {
		return err
	}
	spec.Replaces = findOldMirrors(draft.Inventories, log)
	// Reading the draft back checks every value, and gives each its one spelling.
	spec, err := manifests.ParseSpec(path, renderSpec(spec))
	if err != nil {
		return fault.Usage.Errorf("nothing was written:\n%w", err)
	}
	copyDebianSources(spec, log)
	for _, advice := range adviseRepos(spec) {
		log.Warnf("%s", advice)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return fileio.CreateAtomic(path, renderSpec(spec), 0o644)
}

// copyDebianSources gives Debian nodes the apt sources of this machine.
func copyDebianSources(spec *manifests.Spec, log *ui.Log) {
	sources, err := aptsources.Read("/")
	if err != nil {
		log.Warnf("this machine's apt sources are not copied: %v", err)
	}
	for i, node := range spec.Nodes {
		if aptsources.Serves(node.System()) {
			spec.Nodes[i].Repos = aptsources.Debian(sources, node.OS)
			if len(spec.Nodes[i].Repos) == 0 {
				log.Warnf("%s: %s", node.OS, aptsources.NoMirror(node.System()))
			}
		}
	}
}

// noSystem is the value of --os for nodes whose packages come from elsewhere.
const noSystem = "none"

func (d Draft) addNodes(spec *manifests.Spec) error {
	if len(d.Systems) == 0 {
		return fault.Usage.Errorf("init needs the nodes' operating system, so that their packages can be carried; "+
			"add --os, as in --os ubuntu-24.04\n"+
			"if the nodes have a package mirror inside the gap, pass --os %s", noSystem)
	}
	for _, system := range d.Systems {
		system, arch, _ := strings.Cut(system, "/")
		if strings.EqualFold(system, noSystem) {
			system = ""
			spec.Waive = []manifests.Waiver{{Gap: "os-packages", Reason: "the nodes have their own package sources"}}
		}
		if err := checkSystem(system); system != "" && err != nil {
			return err
		}
		spec.Nodes = append(spec.Nodes, manifests.Node{OS: system, Arch: arch})
	}
	return nil
}

func renderSpec(spec *manifests.Spec) []byte {
	// Go's quoting is also YAML's, so whatever a user typed stays one string.
	list := func(items []string) string {
		quoted := slices.Clone(items)
		for i := range quoted {
			quoted[i] = strconv.Quote(quoted[i])
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	var out bytes.Buffer
	functions := template.FuncMap{"quote": strconv.Quote, "list": list, "reposExample": reposExample}
	t := template.Must(template.New("spec").Funcs(functions).Parse(specTemplate))
	if err := t.Execute(&out, spec); err != nil {
		panic(err) // the template is ours, and tested
	}
	return out.Bytes()
}
