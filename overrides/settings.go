package overrides

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// section is a part of the file.
type section int

const (
	specSection section = iota
	nodeSection
	filesSection
	imagesSection
	chartsSection
	packagesSection
	networkSection
	loginsSection
	oldSection
	replacedSection
	vaultSection
)

func (s section) title() string {
	return [...]string{
		"The spec's vars.",
		"The site, for the role spraycan_node.",
		"Files. Each URL is worked out for the host as before, and then moved to the site.",
		"Images.",
		"Charts.",
		"OS packages.",
		"Proxies and name servers.",
		"Logins. Ansible reads each password from its own file.",
		"For an old release.",
		"What the inventory points at a replaced mirror, by kubespray's own names.",
		"Texts from the inventory's vaults, encrypted again with the same passwords.",
	}[s]
}

// setting is one variable of the file.
type setting struct {
	section section
	name    string
	value   jinja.Value
}

// specSettings returns the spec's vars in their order, without those that the overrides build on and replace.
func specSettings(vars ansible.Vars, overrides []setting) []setting {
	for _, s := range overrides {
		delete(vars, s.name)
	}
	var settings []setting
	for _, v := range slices.SortedFunc(maps.Values(vars), func(a, b *ansible.Variable) int {
		return cmp.Or(a.Line-b.Line, cmp.Compare(a.Name, b.Name))
	}) {
		settings = append(settings, setting{specSection, v.Name, v.Value})
	}
	return settings
}

// variant is a variable's value on some hosts.
type variant struct {
	value jinja.Value
	hosts []string
}

// combine makes the settings of all hosts into one list.
func (g *generator) combine(cluster *kubespray.Cluster, results []*kubespray.Shared[[]setting]) ([]setting, error) {
	var first []setting
	values := map[string]map[string]*jinja.Value{} // by name and host
	for _, result := range results {
		for _, s := range result.Value {
			if values[s.name] == nil {
				first = append(first, s)
				values[s.name] = map[string]*jinja.Value{}
			}
			for _, host := range result.Hosts {
				values[s.name][host] = cmp.Or(values[s.name][host], &s.value)
			}
		}
	}
	slices.SortStableFunc(first, func(a, b setting) int { return int(a.section - b.section) })
	var settings []setting
	var failures []error
	hosts := cluster.Hosts()
	for _, s := range first {
		variants, err := g.variantsOf(cluster, hosts, s.name, values[s.name])
		settings = append(settings, byHost(s, variants)...)
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return g.encryptAgain(settings)
}

// variantsOf groups hosts by their value, the largest group last. A host with no override keeps its own definition.
func (g *generator) variantsOf(
	cluster *kubespray.Cluster, hosts []kubespray.Host, name string, values map[string]*jinja.Value,
) ([]*variant, error) {
	var variants []*variant
	var failure error
	byYAML := map[string]*variant{}
	known := map[*jinja.Value]*variant{}
	for _, host := range hosts {
		value := values[host.Name]
		if value == nil {
			v := cluster.Targets(host.Name)[0].Definition(name)
			if v == nil {
				continue // Nothing on this host reads it.
			}
			own, err := g.lookups.hide(v)
			value = &own
			failure = cmp.Or(failure, err)
		}
		if known[value] == nil {
			encoded, err := marshal("", []setting{{value: *value}})
			failure = cmp.Or(failure, err)
			if byYAML[string(encoded)] == nil {
				byYAML[string(encoded)] = &variant{value: *value}
				variants = append(variants, byYAML[string(encoded)])
			}
			known[value] = byYAML[string(encoded)]
		}
		known[value].hosts = append(known[value].hosts, host.Name)
	}
	slices.SortStableFunc(variants, func(a, b *variant) int { return len(a.hosts) - len(b.hosts) })
	return variants, failure
}

// byHost gives each variant a variable of its own, as Ansible would render every item of a dict for every host.
func byHost(s setting, variants []*variant) []setting {
	if len(variants) == 1 {
		return []setting{{s.section, s.name, variants[0].value}}
	}
	var settings []setting
	choice := ""
	for i, v := range variants {
		name := fmt.Sprintf("spraycan_%s_%d", strings.TrimPrefix(s.name, "spraycan_"), i+1)
		settings = append(settings, setting{s.section, name, v.value})
		choice += name
		if i == len(variants)-1 {
			break
		}
		var hosts []jinja.Value
		for _, host := range v.hosts {
			hosts = append(hosts, text(host))
		}
		settings = append(settings, setting{s.section, name + "_hosts", hosts})
		choice += " if inventory_hostname in " + name + "_hosts else "
	}
	return append(settings, setting{s.section, s.name, "{{ " + choice + " }}"})
}
