//go:build linux

package roots

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

//go:embed recipe.sh
var script string

// serverPackages are those that even the smallest installation of a server has, and an image may lack.
var serverPackages = map[platform.Packaging]string{
	platform.Apt: "systemd systemd-sysv dbus openssh-server openssh-client sudo iproute2 procps kmod netbase",
	platform.RPM: "systemd dbus openssh-server openssh-clients sudo iproute procps-ng kmod " +
		"util-linux hostname findutils which",
}

// recipe says how an image becomes a root.
type recipe struct {
	osName string
	// system is zero until the image is read, if any will do.
	system platform.System
	// repositories, in the package manager's own format, are used in place of the image's unless they are empty.
	repositories string
}

// newRecipe returns the recipe for a system. A base image gets its packages from where a bundle does by default.
// A user's image knows best where its own come from.
func newRecipe(osName string, isBaseImage bool) (recipe, error) {
	if osName == "" {
		return recipe{osName: "any"}, nil
	}
	osName, err := platform.NormalizeOS(osName)
	if err != nil {
		return recipe{}, fault.Usage.Wrap(err)
	}
	r := recipe{osName: osName, system: platform.Lookup(osName)}
	switch {
	case isBaseImage && aptsources.Serves(r.system):
		sources, _ := aptsources.Read("/") // Without them, the image's own do.
		r.repositories = aptSources(aptsources.Debian(sources, osName))
	case isBaseImage && r.system.Mirror != nil && r.system.Version != r.system.Major():
		r.repositories = minorRepositories(r.system)
	}
	return r, nil
}

func aptSources(repos []manifests.Repo) string {
	var list strings.Builder
	for _, repo := range repos {
		for _, suite := range repo.Suites {
			fmt.Fprintf(&list, "deb %s %s main\n", repo.URL, suite)
		}
	}
	return list.String()
}

// minorRepositories returns the repositories of one minor release. An image's own follow the newest, and would
// bring libraries that the bundle's packages do not fit.
func minorRepositories(system platform.System) string {
	var file strings.Builder
	for _, name := range system.Mirror.Repositories {
		path := "/" + system.Version + "/" + name + "/$basearch/os"
		fmt.Fprintf(&file, "[%s]\nname=%[1]s\nbaseurl=%s %s\ngpgcheck=1\n",
			name, system.Mirror.URL+path, system.Mirror.VaultURL+path)
	}
	return file.String()
}

// id changes with all that makes another root of the same image. A mirror or a proxy does not.
func (r recipe) id() string {
	return shortHash(script, fmt.Sprint(serverPackages), runtime.GOARCH)
}

// env returns the script's environment.
func (r recipe) env() []string {
	env := []string{
		"PACKAGING=" + string(r.system.Packaging),
		"PACKAGES=" + serverPackages[r.system.Packaging],
		"REPOSITORIES=" + r.repositories,
		"HOST_CAS=/" + hostCAsFile,
	}
	// apt reads only the names in lower case, and spraycan's own downloads prefer the others.
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		value := cmp.Or(os.Getenv(strings.ToUpper(name)), os.Getenv(name))
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// lastLines keeps the end of a program's output, for an error.
type lastLines struct{ end []byte }

func (l *lastLines) Write(p []byte) (int, error) {
	const limit = 4096
	l.end = append(l.end, p...)
	l.end = l.end[max(0, len(l.end)-limit):]
	return len(p), nil
}

func (l *lastLines) String() string {
	const count = 8
	lines := strings.FieldsFunc(string(l.end), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = "  " + text.Printable(secret.Redact(line))
	}
	return strings.Join(lines, "\n")
}
