package versions

import (
	"regexp"
	"strconv"
	"strings"
)

var ansiblePin = regexp.MustCompile(`^(?i:ansible\s*[=~]=\s*(\d+)|ansible[-_.]core\s*[=~]=\s*2\.(\d+))`)

// AnsibleCore returns the minor version of ansible-core 2 that a line of requirements.txt pins.
// A line with a marker may not apply, and so pins none.
func AnsibleCore(requirement string) (minor int, pinned bool) {
	match := ansiblePin.FindStringSubmatch(requirement)
	if match == nil || strings.Contains(requirement, ";") {
		return 0, false
	}
	minor, _ = strconv.Atoi(match[1] + match[2])
	if match[1] != "" {
		minor += 7 // ansible 11 is ansible-core 2.18
	}
	return minor, true
}
