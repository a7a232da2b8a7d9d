package kubespray

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
)

const (
	dockerRole = "container-engine/docker"
	dockerWhy  = "container_manager is docker"
)

var (
	// rpmPin splits docker-ce-3:28.3.3-1.el9 where its version starts.
	rpmPin  = regexp.MustCompile(`^(.+?)-([0-9].*)$`)
	aptLine = regexp.MustCompile(`^deb\s+(?:\[[^\]]*\]\s+)?(\S+)\s+(\S+)(.*)$`)
)

// dockerPin is a variable that picks a package from a table of versions.
type dockerPin struct{ variable, table string }

func dockerPins() []dockerPin {
	return []dockerPin{
		{"docker_version", "docker_versioned_pkg"},
		{"docker_cli_version", "docker_cli_versioned_pkg"},
		{"docker_containerd_version", "containerd_versioned_pkg"},
	}
}

// dockerPackages returns Docker's pinned packages and its repository, where that is the target's runtime.
func (t *Target) dockerPackages() (NodePackages, error) {
	docker, err := t.Holds("container_manager | default('') == 'docker' and deploy_container_engine | default(true)")
	if !docker {
		return NodePackages{}, err
	}
	role, err := t.InRole("container-engine/containerd-common", dockerRole)
	if err != nil {
		return NodePackages{}, err
	}
	// Older trees list {name: ...}, newer ones the name alone.
	list, err := role.Render("{{ docker_package_info.pkgs | select('string') | list + " +
		"docker_package_info.pkgs | select('mapping') | map(attribute='name') | list }}")
	if err != nil {
		return NodePackages{}, role.explainDockerPin(err)
	}
	var result NodePackages
	for _, request := range texts(list) {
		result.Packages = append(result.Packages, requests([]string{request}, role.whyDocker(request))...)
	}
	if t.Node.Packaging() == platform.Apt {
		gnupg := Package{Name: "gnupg", Why: "the key of Docker's repository", Precaution: true}
		result.Packages = append(result.Packages, gnupg)
		result.Repositories, err = role.aptRepositories()
		return result, err
	}
	for i, p := range result.Packages {
		if match := rpmPin.FindStringSubmatch(p.Name); match != nil {
			result.Packages[i].Name = match[1]
			result.Packages[i].Version = match[2]
		}
	}
	result.Repositories, err = role.rpmRepositories()
	return result, err
}

// whyDocker names the variable that picked a request, if one did.
func (t *Target) whyDocker(request string) string {
	for _, pin := range dockerPins() {
		picked, _ := t.Render("{{ " + pin.table + "[" + pin.variable + " | string] }}") // A tree may lack a table.
		if picked == request {
			return dockerWhy + ", at " + pin.variable
		}
	}
	return dockerWhy
}

// explainDockerPin lists the versions of the table that lacks the one asked for.
func (t *Target) explainDockerPin(err error) error {
	for _, pin := range dockerPins() {
		if missing, _ := t.Holds(pin.variable + " | string not in " + pin.table); missing { // A tree may lack a table.
			table, _ := t.Value(pin.table)
			if cause := t.unsupportedVersion(pin.variable, builtVersions(table)); cause != nil {
				return cause
			}
		}
	}
	return err
}

func (t *Target) aptRepositories() ([]Repository, error) {
	lines, linesErr := t.Render("{{ docker_repo_info.repos }}")
	keyInfo, keyErr := t.Value("docker_repo_key_info")
	if err := errors.Join(linesErr, keyErr); err != nil {
		return nil, err
	}
	key := fields{dict: keyInfo}
	var repos []Repository
	for _, line := range texts(lines) {
		line = secret.WithoutCredentials(strings.Join(strings.Fields(line), " "))
		match := aptLine.FindStringSubmatch(line)
		if match == nil {
			return nil, fmt.Errorf("docker_repo_info: %q does not read \"deb URL suite components\"",
				secret.Redact(line))
		}
		repos = append(repos, Repository{
			URL: match[1], Suite: match[2], Components: strings.Fields(match[3]),
			KeyURL: secret.WithoutCredentials(key.text("url")), Fingerprints: texts(key.get("repo_keys")),
		})
	}
	return repos, nil
}

func (t *Target) rpmRepositories() ([]Repository, error) {
	system := t.Node.System()
	prefix := "docker_rh_repo_"
	switch system.DockerFlavor {
	case "": // Its own repositories have Docker.
		return nil, nil
	case "fedora":
		prefix = "docker_fedora_repo_"
	}
	url, urlErr := t.Text(prefix + "base_url")
	key, keyErr := t.Text(prefix + "gpgkey")
	url = strings.NewReplacer("$basearch", machineOf(t.Node.Arch), "$releasever", system.Major()).Replace(url)
	repository := Repository{URL: secret.WithoutCredentials(url), KeyURL: secret.WithoutCredentials(key)}
	return []Repository{repository}, errors.Join(urlErr, keyErr)
}
