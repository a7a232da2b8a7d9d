package kubespray

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/jinja"
)

// flag is from the command line of Cilium's CLI.
type flag struct{ name, value string }

var flagPattern = regexp.MustCompile(`(?:^|\s)(--?[\w-]+)[= ]\s*((?:"[^"]*"|'[^']*'|[^\s'"-])(?:"[^"]*"|'[^']*'|[^\s'"])*)`)

// flags returns those that have a value. The CLI takes --helm-set and its kin for --set.
func (a *application) flags() (flags []flag) {
	line := a.text(a.Chart.Command, false)
	if a.reads(a.Chart.Flags) {
		line += " " + a.text("{{ "+a.Chart.Flags+" }}", false)
	}
	for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
		flags = append(flags, flag{strings.Replace(match[1], "--helm-", "--", 1), strings.NewReplacer(`"`, "", `'`, "").Replace(match[2])})
	}
	return flags
}

// settingsOf reads helm's a.b=c,d=e. It leaves out lists, escapes and the rarer flags, and warns where they may decide an image.
func (a *application) settingsOf(f flag) *jinja.Dict {
	all := jinja.NewDict()
	for setting := range strings.SplitSeq(f.value, ",") {
		key, written, isSetting := strings.Cut(setting, "=")
		if !isSetting {
			continue
		}
		if f.name != "--set" && f.name != "--set-string" || strings.ContainsAny(setting, `[{\`) {
			if decidesImages.MatchString(a.Chart.Values+"."+key) || strings.Contains(written, "image") {
				a.warnf("%s: %s %s is not read, so an image that it decides is not planned; use %s", a.why, f.name, key, a.Chart.Values)
			}
			continue
		}
		var value jinja.Value = written
		if f.name == "--set" {
			value = helmValue(written)
		}
		keys := strings.Split(key, ".")
		for i := len(keys) - 1; i > 0; i-- {
			value = jinja.NewDict(keys[i], value)
		}
		all = mergeValues(all, jinja.NewDict(keys[0], value))
	}
	return all
}

// helmValue types a value as helm's --set does.
func helmValue(written string) jinja.Value {
	switch strings.ToLower(written) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	if number, err := strconv.ParseInt(written, 10, 64); err == nil && (written == "0" || written[0] != '0') {
		return number
	}
	return written
}
