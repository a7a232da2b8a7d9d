package pypi

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const maxRequirementsSize = 1 << 20

// requirement is a line of requirements.txt or an item of extra.python.
type requirement struct {
	name    string // normalised
	written string
	// forUV is the requirement without its URL and hashes, which the relay applies.
	forUV  string
	wheel  *file    // from "name @ URL"
	hashes []string // from --hash
	origin manifests.Origin
	why    string
}

var (
	separators      = regexp.MustCompile(`[-_.]+`)
	comment         = regexp.MustCompile(`(^|\s)#.*`)
	hashOption      = regexp.MustCompile(` --hash[= ](\S+)`)
	requirementLine = regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?) ?` + // the name
		`(\[[\w., -]*\])? ?` + // extras
		`(?:@ ?(\S+)|(?:[(<>=!~][^;@/]*)?) ?` + // a URL, or versions
		`(;.*)?$`) // a marker
)

// normalize spells a project's name as PEP 503 does.
func normalize(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

func parseRequirements(content []byte, extra []string) ([]requirement, error) {
	content, err := text.Read(bytes.NewReader(content), maxRequirementsSize)
	if err != nil {
		return nil, fmt.Errorf("kubespray's requirements.txt: %w", err)
	}
	var requirements []requirement
	var problems []error
	add := func(line string, origin manifests.Origin, where string) {
		line = strings.Join(strings.Fields(comment.ReplaceAllString(line, "")), " ")
		if line == "" {
			return
		}
		r, err := parseRequirement(line)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %q %w", where, secret.WithoutCredentials(line), err))
			return
		}
		r.origin = origin
		r.why = where
		requirements = append(requirements, r)
	}
	var pending string
	for line := range strings.SplitSeq(string(content)+"\n", "\n") {
		line, continues := strings.CutSuffix(comment.ReplaceAllString(line, ""), `\`)
		pending += line
		if !continues {
			add(pending, manifests.OriginController, "kubespray's requirements.txt")
			pending = ""
		}
	}
	for _, line := range extra {
		add(line, manifests.OriginExtra, "extra.python")
	}
	return requirements, errors.Join(problems...)
}

func parseRequirement(line string) (requirement, error) {
	r := requirement{written: line, forUV: hashOption.ReplaceAllString(line, "")}
	if strings.HasPrefix(line, "-") {
		return r, errors.New("is an option of pip; list requirements only, and give an index as controller.index")
	}
	match := requirementLine.FindStringSubmatch(r.forUV)
	if match == nil {
		return r, errors.New("is not a requirement such as `name`, `name==1.2` or " +
			"`name @ https://example.org/name-1.2-py3-none-any.whl`")
	}
	r.name = normalize(match[1])
	for _, option := range hashOption.FindAllStringSubmatch(line, -1) {
		r.hashes = append(r.hashes, option[1])
	}
	if link := match[3]; link != "" {
		r.wheel = fileAt(link)
		wheel, isWheel := parseWheel(r.wheel.Filename)
		if _, err := layout.FilePath(link); err != nil || !isWheel || wheel.name != r.name {
			return r, fmt.Errorf("is not the http or https URL of a wheel of %s; "+
				"the site builds nothing from source, so publish a wheel", r.name)
		}
		r.forUV = match[1] + match[2] + "==" + wheel.version + match[4]
	}
	return r, nil
}
