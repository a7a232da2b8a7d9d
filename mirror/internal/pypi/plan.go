// Package pypi pins the controller: a portable CPython and the wheels that Ansible needs on it.
//
// uv does the resolving, for the site's platform and not the builder's. It talks only to a relay
// on loopback, so every request to upstream is made by the fetch client.
package pypi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

const defaultMinor = 12 // of Python 3

// Request is all that decides what the controller is made of.
type Request struct {
	// Requirements is the release's requirements.txt, and may be empty.
	Requirements []byte
	Extra        []string
	Controller   manifests.Controller
	Arch         string // the site's
}

// target is the machine and interpreter that wheels must fit.
type target struct {
	arch   string
	minor  int
	system bool
}

func (t target) python() string {
	if t.system {
		return "system-" + t.version()
	}
	return t.version()
}

func (t target) version() string { return "3." + strconv.Itoa(t.minor) }

// plan is a Request, checked.
type plan struct {
	target
	index        string
	requirements []requirement
}

// Plan returns the controller's Python, as Lock.Python has it, and what is asked for. Both are
// empty when the bundle gets no controller. It uses no network.
func Plan(request Request) (python string, needs []manifests.Need, err error) {
	p, err := newPlan(request)
	if p == nil {
		return "", nil, err
	}
	if !p.system {
		needs = append(needs, p.interpreterNeed("cpython-"+p.version()))
	}
	for _, r := range p.requirements {
		need := p.need(secret.WithoutCredentials(r.written), r.origin, r.why+", for Python "+p.python())
		if p.index != "" {
			need.Why += ", from " + secret.WithoutCredentials(p.index)
		}
		needs = append(needs, need)
	}
	slices.SortStableFunc(needs, manifests.Need.Compare)
	return p.python(), slices.CompactFunc(needs, func(a, b manifests.Need) bool { return a.Ref == b.Ref }), nil
}

func (t target) need(name string, origin manifests.Origin, why string) manifests.Need {
	platforms := []string{"linux/" + t.arch}
	return manifests.Need{Kind: manifests.KindPython, Ref: name, Platforms: platforms, Origin: origin, Why: why}
}

func (t target) interpreterNeed(name string) manifests.Need {
	return t.need(name, manifests.OriginController, "the portable Python that Ansible runs on")
}

// newPlan returns nil when there is no controller.
func newPlan(request Request) (*plan, error) {
	if request.Controller.Disabled {
		return nil, nil
	}
	requirements, err := parseRequirements(request.Requirements, request.Extra)
	if err == nil && len(requirements) == 0 && request.Controller.Python == "" {
		return nil, nil
	}
	p := &plan{index: request.Controller.Index, requirements: requirements}
	// The site installs with this pip, as its Python may have none, or one too old for the wheels.
	p.requirements = append(p.requirements, requirement{
		name: "pip", written: "pip", forUV: "pip", origin: manifests.OriginController, why: "installs the other wheels",
	})
	var targetErr, indexErr error
	p.target, targetErr = chooseTarget(request, requirements)
	if p.index != "" {
		if _, err := layout.FilePath(p.index); err != nil {
			indexErr = fmt.Errorf("controller.index: %w", err)
		}
	}
	if err := errors.Join(err, targetErr, indexErr); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return p, nil
}

func chooseTarget(request Request, requirements []requirement) (target, error) {
	t := target{arch: cmp.Or(request.Arch, "amd64")}
	if _, err := platform.NormalizeArch(t.arch); err != nil {
		return t, fmt.Errorf("site.arch %q has no controller; use amd64 or arm64, or `controller: false`", t.arch)
	}
	pin, oldest, newest := ansiblePythons(requirements)
	t.minor = min(max(defaultMinor, oldest), newest)
	if asked := request.Controller.Python; asked != "" {
		var err error
		asked, t.system = strings.CutPrefix(asked, "system-")
		t.minor, err = strconv.Atoi(strings.TrimPrefix(asked, "3."))
		if err != nil {
			return t, fmt.Errorf("controller.python %q is not like 3.12 or system-3.11", request.Controller.Python)
		}
	}
	if t.minor < oldest {
		return t, fmt.Errorf("%s needs Python 3.%d or later, but controller.python is %s; "+
			"remove it to bundle a Python that fits", pin, oldest, t.python())
	}
	if !t.system && standaloneRelease(t.minor) == "" {
		return t, fmt.Errorf("there is no portable Python %s, only 3.%d to 3.%d; choose one of those, or system-%[1]s",
			t.version(), oldestPortable, newestPortable)
	}
	return t, nil
}

// ansiblePythons returns the minor versions of Python 3 that the pinned Ansible supports.
func ansiblePythons(requirements []requirement) (pin string, oldest, newest int) {
	for _, r := range requirements {
		core, pinned := versions.AnsibleCore(r.forUV)
		if !pinned {
			continue
		}
		if core < 12 {
			return r.forUV, 5, 9
		}
		// From 2.12, which runs on 3.8 to 3.10, every second release moves on by one Python.
		return r.forUV, core/2 + 2, core/2 + 4
	}
	return "", 0, newestPortable
}
