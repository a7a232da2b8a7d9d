package manifests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// SurveyFormat is the version of the survey format that this package writes.
const SurveyFormat = 1

const maxSurveySize = 32 << 20

// Survey is what the nodes of one cluster really have. It leaves the air gap, so a person must be
// able to read all of it, and it has no field for an address, a setting or free text.
type Survey struct {
	Format      int            `json:"format"`
	Environment string         `json:"environment"`
	Bundle      string         `json:"bundle"`
	Taken       time.Time      `json:"taken"`
	Hosts       []SurveyedHost `json:"hosts"`
	// Images are those of the cluster's pods.
	Images []string       `json:"images"`
	Misses []SurveyedMiss `json:"misses"`
	// Packages lists each package once, under the hosts that have it.
	Packages []PackageGroup `json:"packages"`
}

// SurveyedHost is one machine.
type SurveyedHost struct {
	Name string `json:"name"`
	// OS has the version as the host states it, such as "rocky-9.4".
	OS   string `json:"os"`
	Arch string `json:"arch"`
	// Kernel is the running one, and Kernels are all whose modules are installed.
	Kernel  string   `json:"kernel"`
	Kernels []string `json:"kernels,omitempty"`
	// Versions are those of programs such as the kubelet, which come in no package.
	Versions map[string]string `json:"versions,omitempty"`
	// Streams has the stream that dnf has enabled for a module, or "" for a module that is disabled.
	Streams map[string]string `json:"streams,omitempty"`
}

// SurveyedMiss is something that a site was asked for and lacks.
type SurveyedMiss struct {
	Kind Kind   `json:"kind"`
	Ref  string `json:"ref"`
	// Platform is set if the site has the image, but not for this platform.
	Platform string `json:"platform,omitempty"`
}

// PackageGroup has the packages that are installed on exactly these hosts.
type PackageGroup struct {
	Hosts     []string           `json:"hosts"`
	Installed []InstalledPackage `json:"installed"`
}

// InstalledPackage is written "NAME VERSION ARCH", with "held" after it if apt must leave it as it is.
type InstalledPackage struct {
	// Version and Arch are as dpkg or rpm spell them.
	Name, Version, Arch string
	Held                bool
}

var installedPattern = regexp.MustCompile(`^(\w[\w.+-]{0,199}) (\w[\w.+:~^-]{0,199}) (\w{1,20})( held)?$`)

func (p InstalledPackage) String() string {
	line := p.Name + " " + p.Version + " " + p.Arch
	if p.Held {
		line += " held"
	}
	return line
}

// Compare orders packages by name, and then by the rest of their lines.
func (p InstalledPackage) Compare(other InstalledPackage) int {
	return cmp.Or(cmp.Compare(p.Name, other.Name), cmp.Compare(p.String(), other.String()))
}

// MarshalText writes the package's line.
func (p InstalledPackage) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the package's line.
func (p *InstalledPackage) UnmarshalText(line []byte) error {
	match := installedPattern.FindStringSubmatch(strings.Join(strings.Fields(string(line)), " "))
	if match == nil {
		return fmt.Errorf("%.100q is not a package, written as NAME VERSION ARCH", line)
	}
	*p = InstalledPackage{Name: match[1], Version: match[2], Arch: match[3], Held: match[4] != ""}
	return nil
}

// Platform is like "rocky-9.4/amd64".
func (h SurveyedHost) Platform() string { return h.OS + "/" + h.Arch }

// NodeIn returns the index of the node from whose repository the host installs, or -1. As in the
// node role, one that names the host's minor release comes before one that names its major release.
func (h SurveyedHost) NodeIn(nodes []Node) int {
	major, _, _ := strings.Cut(h.OS, ".")
	for _, system := range []string{h.OS, major} {
		for i, node := range nodes {
			if node.OS == system && node.Arch == h.Arch {
				return i
			}
		}
	}
	return -1
}

// Write writes the survey's file.
func (s *Survey) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(s)
}

// LoadSurvey reads a survey of at most 32 MiB.
func LoadSurvey(path string) (*Survey, error) {
	data, err := text.ReadFile(path, maxSurveySize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage.Errorf("the survey %s does not exist; "+
			"write it on the site with `spraycan survey ENV -o FILE`, and carry it out", path)
	}
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	survey, err := parseSurvey(data)
	if err != nil {
		return nil, fault.Usage.Errorf("%s: %w", path, err)
	}
	return survey, nil
}

func parseSurvey(data []byte) (*Survey, error) {
	var survey Survey
	err := json.Unmarshal(data, &survey)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return nil, fmt.Errorf("line %d: %w; the survey is cut or damaged", line, err)
	}
	switch {
	case survey.Format > SurveyFormat:
		return nil, fmt.Errorf("survey format %d is newer than this spraycan, which reads up to %d; "+
			"use a newer spraycan", survey.Format, SurveyFormat)
	case err != nil:
		return nil, fmt.Errorf("not a survey: %w", err)
	case survey.Format < 1 || len(survey.Hosts) == 0:
		return nil, errors.New("not a survey, as it has no format or no hosts; `spraycan survey` writes one")
	}
	return &survey, survey.checkHosts()
}

var platformPattern = regexp.MustCompile(`^[\w.-]{1,60}/\w{1,20}$`)

// checkHosts finds the edits that would lose a host's packages.
func (s *Survey) checkHosts() error {
	listed := map[string]bool{}
	for _, host := range s.Hosts {
		if listed[host.Name] {
			return fmt.Errorf("the host %.100q is listed twice", host.Name)
		}
		if !platformPattern.MatchString(host.Platform()) {
			return fmt.Errorf("the host %.100q needs an os and an arch, such as debian-13 and amd64", host.Name)
		}
		listed[host.Name] = true
	}
	hasPackages := map[string]bool{}
	for _, group := range s.Packages {
		if len(group.Hosts) == 0 {
			return errors.New("a group of packages names no hosts")
		}
		for _, name := range group.Hosts {
			if !listed[name] {
				return fmt.Errorf("packages are listed for %.100q, which is not among the hosts", name)
			}
			hasPackages[name] = hasPackages[name] || len(group.Installed) > 0
		}
	}
	for _, host := range s.Hosts {
		if !hasPackages[host.Name] && (Node{OS: host.OS}).Packaging() != "" {
			return fmt.Errorf("the host %.100q has no packages; take the survey again", host.Name)
		}
	}
	return nil
}
