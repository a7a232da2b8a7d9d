package upkeep

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Answer is how a step has ended on one host.
type Answer struct {
	Done bool
	// Output also has whatever a login prints, and over ssh the step's errors.
	Output, Complaint string
}

var (
	answerLine = regexp.MustCompile(`(?m)^spraycan:([\w-]+)=(.*)$`)
	// sshFarewell is what ssh says after any command that had a terminal.
	sshFarewell = regexp.MustCompile(`(?m)^(Shared c|C)onnection to \S+ closed\.\s*$`)
)

// Values returns all that the script has answered under a name.
func (a Answer) Values(name string) (values []string) {
	for _, match := range answerLine.FindAllStringSubmatch(a.Output, -1) {
		if match[1] == name {
			values = append(values, strings.TrimSpace(match[2]))
		}
	}
	return values
}

// Value returns the first of [Answer.Values], or "".
func (a Answer) Value(name string) string { return append(a.Values(name), "")[0] }

// Reason returns the last words of a step that has failed.
func (a Answer) Reason() string {
	said := answerLine.ReplaceAllString(a.Output, "") + "\n" + sshFarewell.ReplaceAllString(a.Complaint, "")
	var lines []string
	for line := range strings.Lines(said) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "Warning: Permanently added") {
			lines = append(lines, text.Printable(line))
		}
	}
	if len(lines) == 0 {
		return "no answer"
	}
	const mostLines = 3
	return strings.Join(lines[max(0, len(lines)-mostLines):], "; ")
}

// Failures returns an error with a line for each of these hosts that has not done its step, or nil.
func Failures(answers map[string]Answer, hosts []string) error {
	var failures []error
	for _, host := range hosts {
		if !answers[host].Done {
			failures = append(failures, fmt.Errorf("%s: %s", text.Printable(host), answers[host].Reason()))
		}
	}
	return errors.Join(failures...)
}
