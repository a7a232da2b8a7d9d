package kubespray

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// chartRule is a chart that a role installs.
type chartRule struct {
	// Repo, Ref and Version are as helm takes them: Ref is "repository/name", or an oci:// URL.
	Repo, Ref, Version, Release, Namespace string
	// Template is the role's own values file, and Values the variable that goes on top of it.
	Template, Values string
	// Command starts the command line of Cilium's CLI, and the variable Flags ends it.
	Command, Flags string
}

// addChart adds the rule's chart, with the values that its template, its variable and its flags give.
func (a *activeRule) addChart() {
	repo := a.text(a.Chart.Repo)
	name := a.text(a.Chart.Ref)
	version := a.text(a.Chart.Version)
	values := a.withOwnValues(a.templateValues())
	flags := a.flags()
	for _, flag := range flags { // helm reads all files before any setting.
		if flag.name == "-f" || flag.name == "--values" {
			values = a.withValuesFiles(values, flag.value)
		}
	}
	for _, flag := range flags {
		switch flag.name {
		case "--repository":
			repo = flag.value
			name = path.Base(name)
			if strings.HasPrefix(repo, "oci://") {
				name = repo
			}
		case "--version":
			version = flag.value
		case "--set", "--set-string", "--set-file", "--set-json", "--set-literal":
			values = helm.MergeValues(values, a.settingsOf(flag))
		case "--chart-directory":
			cause := "--chart-directory names a chart on the node"
			a.gaps.Add(NotSearched(path.Base(a.Role)+"-chart-directory", cause, ListByHand))
			return
		}
	}
	if strings.HasPrefix(name, "oci://") {
		repo = name[:strings.LastIndex(name, "/")]
	} else if repo == "" || name == "" || strings.Contains(name, "://") || path.IsAbs(name) {
		a.failf("a chart needs a repository's URL and a reference such as repository/name, "+
			"or an oci:// reference; set %s and %s",
			strings.Trim(a.Chart.Repo, "{ }"), strings.Trim(a.Chart.Ref, "{ }"))
		return
	}
	chart := manifests.Chart{
		Repo: strings.TrimRight(a.withoutCredentials(repo), "/"),
		Name: path.Base(name), Version: version, Values: a.valuesFile(values),
	}
	a.addNeed(manifests.Need{Kind: manifests.KindChart, Ref: chart.Ref()})
	a.charts = append(a.charts, Release{
		Chart: chart, Role: a.Role, Variable: a.Chart.Values, Why: a.why,
		Release: a.text(a.Chart.Release), Namespace: a.text(a.Chart.Namespace),
	})
}

// reads reports whether this release of the role knows a variable.
func (a *activeRule) reads(variable string) bool {
	defaults, _, _ := a.cluster.tree.role(a.Role) // It is loaded already.
	return defaults[variable] != nil
}

func (a *activeRule) withOwnValues(values *jinja.Dict) *jinja.Dict {
	if a.reads(a.Chart.Values) {
		raw := a.role.Definition(a.Chart.Values).Value
		if own, ok := a.renderValues(raw, a.Chart.Values).(*jinja.Dict); ok {
			values = helm.MergeValues(values, own)
		}
	}
	return values
}

func (a *activeRule) templateValues() *jinja.Dict {
	name := path.Join("roles", a.Role, a.Chart.Template)
	source, err := fs.ReadFile(a.cluster.tree.dir.FS, name)
	if err != nil { // The role has none.
		return jinja.NewDict()
	}
	// The API server's address takes facts, and decides no image.
	endpoint := ansible.Facts(map[string]jinja.Value{"kube_apiserver_global_endpoint": "https://localhost:6443"})
	scope := a.role.With(nil, []ansible.Vars{endpoint})
	rendered, err := renderFile(scope, source)
	values := jinja.NewDict()
	if err == nil {
		values, err = ParseValues(rendered)
	}
	if err != nil {
		a.failf("%s: %w", name, err)
	}
	return values
}

var decidesImages = regexp.MustCompile(`(?i)^\w+$|image|\.(enabled|tag|repository|registry)$`)

// renderValues renders values, with a stand-in for each that only Ansible knows, such as a password or a fact.
func (a *activeRule) renderValues(raw jinja.Value, name string) jinja.Value {
	if dict, ok := raw.(*jinja.Dict); ok {
		rendered := jinja.NewDict()
		for key, item := range dict.All() {
			rendered.Set(key, a.renderValues(item, name+"."+jinja.Str(key)))
		}
		return rendered
	}
	if items, ok := jinja.AsList(raw); ok {
		rendered := make([]jinja.Value, len(items))
		for i, item := range items {
			rendered[i] = a.renderValues(item, name+"[]")
		}
		return rendered
	}
	value, err := a.role.Render(raw)
	if err == nil {
		return value
	}
	if decidesImages.MatchString(name) {
		a.failf("%s: %w", name, err)
	}
	return "unknown"
}

func (a *activeRule) valuesFile(values *jinja.Dict) manifests.Vars {
	if values.Len() == 0 {
		return ""
	}
	file, err := evaluate("{{ values | to_nice_json }}", jinja.Vars{"values": values})
	if err != nil {
		a.failf("%s: %w", a.Chart.Values, err)
	}
	return manifests.Vars(jinja.Str(file))
}

// ParseValues reads a chart's values file.
func ParseValues(content string) (*jinja.Dict, error) {
	parsed, err := evaluate("{{ text | from_yaml }}", jinja.Vars{"text": content})
	if values, ok := parsed.(*jinja.Dict); ok {
		return values, nil
	}
	if err == nil && jinja.Truthy(parsed) {
		err = errors.New("it is not a YAML mapping")
	}
	return jinja.NewDict(), err
}

func evaluate(source string, scope jinja.Scope) (jinja.Value, error) {
	template, err := jinja.Parse(source)
	if err != nil {
		return nil, err
	}
	return template.Render(scope)
}
