package ansible

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// Play holds what the hosts of an inventory know before any role runs.
// Neither it nor its scopes are safe for concurrent use.
type Play struct {
	// Hosts are those that the play's pattern selects, in order.
	Hosts    []string
	Warnings []string
	// Gaps are of what Ansible passes over. Those of vaults are in [Play.Unread].
	Gaps gap.List

	inventory *Inventory
	all       []string
	hosts     map[string]*playHost
	// hostLevel holds every name that some host sets for itself.
	hostLevel map[string]bool
	extra     Vars
	magic     map[string]jinja.Value
	// encrypted names the files that were not read, and unread has their gaps and those of inline values.
	encrypted []string
	unread    gap.List
	// dropped has the definitions that count as absent, as they depend on a vault that was not read.
	dropped map[*Variable]bool
	// passedOver has the definitions that count as absent, as the caller has asked.
	passedOver map[*Variable]bool
	// decrypted has the texts from vaults that evaluations have read.
	decrypted map[*Variable]string
	templates map[string]*jinja.Template
	plain     map[*Variable]bool
}

type playHost struct {
	name string
	own  Vars
	*membership
}

// membership is shared by the hosts that are in the same groups.
type membership struct {
	groups    []string
	inherited Vars
}

// NewPlay reads the group_vars and host_vars beside the inventory's sources and
// beside the playbook. The inventory must not change afterwards.
func NewPlay(inv *Inventory, pattern string, playbook Dir, extra Vars) (*Play, error) {
	selected, err := inv.Match(pattern)
	if err != nil {
		return nil, err
	}
	p := &Play{
		Hosts: selected, all: inv.Members("all"), extra: extra, hosts: map[string]*playHost{},
		templates: map[string]*jinja.Template{}, plain: map[*Variable]bool{}, hostLevel: map[string]bool{},
		inventory: inv, dropped: map[*Variable]bool{}, decrypted: map[*Variable]string{},
		passedOver: map[*Variable]bool{},
	}
	files := newVarsFiles(inv, playbook)
	ranks := inv.ranks()
	entries := 0
	memberships := map[string]*membership{}
	for _, name := range p.all {
		h := inv.hosts[name]
		groups := reachable(h.parents, parentsOf)
		entries += len(groups)
		if entries > maxEntries {
			return nil, errTooManyMembers
		}
		slices.SortFunc(groups, func(a, b *group) int { return ranks[a] - ranks[b] })
		key := strings.Join(namesOf(groups), "\x00")
		if memberships[key] == nil {
			memberships[key] = files.membership(groups)
		}
		own := maps.Clone(h.vars)
		files.copyInto(own, "host_vars", name)
		for variable := range own {
			p.hostLevel[variable] = true
		}
		p.hosts[name] = &playHost{name: name, own: own, membership: memberships[key]}
	}
	if err := errors.Join(files.failures...); err != nil {
		return nil, err
	}
	p.encrypted = unique(slices.Concat(inv.encrypted, files.encrypted))
	p.Warnings = unique(slices.Concat(inv.Warnings, files.warnings))
	for _, file := range p.encrypted {
		p.unread.Add(inv.unreadFileGap(file))
	}
	for _, o := range slices.Concat(inv.omissions, files.omissions) {
		p.Gaps.Add(inv.omissionGap(o))
	}
	p.magic = playMagic(inv, selected, playbook)
	return p, nil
}

// PassOver makes a definition count as absent, for all hosts, in the scopes that are made from now on.
func (p *Play) PassOver(v *Variable) { p.passedOver[v] = true }

// Groups returns a host's group_names: sorted, and without "all".
func (p *Play) Groups(host string) []string { return p.hosts[host].groups }

func namesOf(groups []*group) []string {
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.name
	}
	return names
}

// varsFiles reads each entry of group_vars and host_vars once.
type varsFiles struct {
	dirs      []*varsDir
	encrypted []string
	warnings  []string
	omissions []omission
	failures  []error
}

type varsDir struct {
	Dir
	// loaded has a key such as "group_vars/all" for all that the directory holds, which is nil until it is read.
	loaded map[string]Vars
}

func newVarsFiles(inv *Inventory, playbook Dir) *varsFiles {
	var dirs []Dir
	for _, dir := range inv.Directories() {
		dirs = append(dirs, Dir{FS: os.DirFS(dir), Name: dir, Source: FromInventory})
	}
	if playbook.FS != nil {
		dirs = append(dirs, playbook)
	}
	files := &varsFiles{}
	for _, dir := range dirs {
		dir.keys = inv.keys
		files.dirs = append(files.dirs, files.list(dir))
	}
	return files
}

func (f *varsFiles) list(dir Dir) *varsDir {
	listed := &varsDir{Dir: dir, loaded: map[string]Vars{}}
	for _, kind := range []string{"group_vars", "host_vars"} {
		entries, err := fs.ReadDir(dir.FS, kind)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.failures = append(f.failures, dir.pathError(kind, err))
		}
		f.omissions = append(f.omissions, dir.danglingLink(kind)...)
		for _, entry := range entries {
			for _, extension := range varsExtensions() {
				listed.loaded[path.Join(kind, strings.TrimSuffix(entry.Name(), extension))] = nil
			}
		}
	}
	return listed
}

// copyInto applies the files of the named groups or hosts, one directory after the other.
func (f *varsFiles) copyInto(vars Vars, kind string, names ...string) {
	for _, dir := range f.dirs {
		for _, name := range names {
			key := kind + "/" + name
			if known, exists := dir.loaded[key]; exists && known == nil {
				loaded, err := dir.Load(key)
				dir.loaded[key] = Vars{}
				maps.Copy(dir.loaded[key], loaded.Vars)
				f.encrypted = append(f.encrypted, loaded.Encrypted...)
				f.warnings = append(f.warnings, loaded.Warnings...)
				f.omissions = append(f.omissions, loaded.omissions...)
				f.failures = append(f.failures, err)
			}
			maps.Copy(vars, dir.loaded[key])
		}
	}
}

// membership merges the variables of groups in order of precedence, which starts with "all".
func (f *varsFiles) membership(groups []*group) *membership {
	inherited := Vars{}
	for _, g := range groups {
		maps.Copy(inherited, g.vars)
	}
	names := namesOf(groups[1:])
	f.copyInto(inherited, "group_vars", "all")
	f.copyInto(inherited, "group_vars", names...)
	slices.Sort(names)
	return &membership{groups: names, inherited: inherited}
}
