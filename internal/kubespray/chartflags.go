package kubespray

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

// flag is from the command line of Cilium's CLI.
type flag struct{ name, value string }

var (
	flagPattern = regexp.MustCompile(`(?:^|\s)(--?[\w-]+)[= ]\s*` +
		`((?:"[^"]*"|'[^']*'|[^\s'"-])(?:"[^"]*"|'[^']*'|[^\s'"])*)`)
	quoteRemover = strings.NewReplacer(`"`, "", `'`, "")
)

// flags returns the CLI's flags that have a value. It takes --helm-set for --set, and so on.
func (a *activeRule) flags() (flags []flag) {
	line := a.text(a.Chart.Command)
	if a.reads(a.Chart.Flags) {
		line += " " + a.text("{{ "+a.Chart.Flags+" }}")
	}
	for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
		name := strings.Replace(match[1], "--helm-", "--", 1)
		flags = append(flags, flag{name, quoteRemover.Replace(match[2])})
	}
	return flags
}

// settingsOf reads helm's a.b=c,d=e. It leaves out lists, escapes and the rarer flags,
// which are gaps where they may decide an image.
func (a *activeRule) settingsOf(f flag) *jinja.Dict {
	all := jinja.NewDict()
	for setting := range strings.SplitSeq(f.value, ",") {
		key, written, isSetting := strings.Cut(setting, "=")
		if !isSetting {
			continue
		}
		if f.name != "--set" && f.name != "--set-string" || strings.ContainsAny(setting, `[{\`) {
			if decidesImages.MatchString(a.Chart.Values+"."+key) || strings.Contains(written, "image") {
				a.addUnreadValues(key, f.name+" "+key+" is not read")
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
		all = helm.MergeValues(all, jinja.NewDict(keys[0], value))
	}
	return all
}

// withValuesFiles lays files over values. The flag names them on the node, so this takes a copy
// on this machine: at the same path, or for a relative one in the inventory's directory.
func (a *activeRule) withValuesFiles(values *jinja.Dict, names string) *jinja.Dict {
	for name := range strings.SplitSeq(names, ",") {
		file := name
		if !filepath.IsAbs(file) {
			file = filepath.Join(a.text("{{ inventory_dir | default('') }}"), file)
		}
		more, err := readValuesFile(file)
		if err != nil { // The error is left out, as it may quote the file.
			shown, _, _ := strings.Cut(secret.WithoutCredentials(name), "?")
			a.addUnreadValues(path.Base(shown), "the values file "+shown+" has no copy here that reads as YAML")
			continue
		}
		values = helm.MergeValues(values, more)
	}
	return values
}

func readValuesFile(file string) (*jinja.Dict, error) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(file) {
		return nil, fs.ErrNotExist
	}
	content, err := text.ReadFile(file, maxManifestSize)
	if err != nil {
		return nil, err
	}
	return ParseValues(string(content))
}

func (a *activeRule) addUnreadValues(subject, cause string) {
	a.gaps.Add(gap.Gap{
		ID:   "chart-values:" + path.Base(a.Role) + ":" + subject,
		What: a.Chart.Flags + ": " + cause + ", so an image that it decides is not planned",
		Fix:  "move these values into " + a.Chart.Values,
	})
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
