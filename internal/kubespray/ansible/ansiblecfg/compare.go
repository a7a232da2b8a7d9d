package ansiblecfg

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Differences names, as "[section] key", each setting of the file at path that the file at
// otherPath lacks or gives another value. A file that does not exist has no settings.
func Differences(path, otherPath string) ([]string, error) {
	settings, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	others, err := readSettings(otherPath)
	if err != nil {
		return nil, err
	}
	var names []string
	for name, value := range settings {
		if other, ok := others[name]; !ok || other != value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// readSettings returns a file's settings by name, with one spelling for true and for false.
func readSettings(path string) (map[string]string, error) {
	content, err := text.ReadFile(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for key, value := range parseConfig(string(content)) {
		switch strings.ToLower(value) {
		case "true", "yes", "on":
			value = "true"
		case "false", "no", "off":
			value = "false"
		}
		settings["["+key[0]+"] "+key[1]] = value
	}
	return settings, nil
}
