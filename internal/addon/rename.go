package addon

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/discover"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// renames map an image's full name to the one to run.
type renames map[string]string

func (m *Manager) imagePrefix() string {
	return m.endpoints().ImagePrefix(m.endpoints().ForImages()[0], m.Bundle.ID())
}

// renamesFor has the addon's own replacements, and with onSite the site's name for each of the bundle's images.
func (m *Manager) renamesFor(a *carried, onSite bool) renames {
	table := renames{}
	for _, artifact := range m.Bundle.Lock.Find(manifests.KindImage) {
		if image, err := ref.ParseImage(artifact.Ref); err == nil && onSite {
			table[image.String()] = m.imagePrefix() + image.Path() + strings.TrimPrefix(image.String(), image.Name())
		}
	}
	replaced := renames{}
	for from, to := range a.Replace {
		if renamed, ok := table[fullName(to)]; ok {
			to = renamed
		}
		replaced[fullName(from)] = to
	}
	maps.Copy(table, replaced)
	return table
}

// fullName is empty for what is no image.
func fullName(word string) string {
	image, err := ref.ParseImage(word)
	if err != nil {
		return ""
	}
	return image.String()
}

// mention is a word, with the key before it if that says that an image follows.
var mention = regexp.MustCompile(`((?i:[\w.-]*image)["']?[:=][ \t]*["']?)?(\w[\w.:/@-]*\w)`)

// apply changes the images' names in the text, and no other byte. It warns of one that it cannot reach.
func (r renames) apply(manifest []byte, log *progress.Log) []byte {
	if len(r) == 0 {
		return manifest
	}
	manifest = mention.ReplaceAllFunc(manifest, func(match []byte) []byte {
		parts := mention.FindSubmatch(match)
		key, word := string(parts[1]), string(parts[2])
		// A bare word such as "nginx" is also the name of containers and labels.
		if key == "" && !strings.Contains(word, ":") {
			return match
		}
		if renamed, ok := r[fullName(word)]; ok {
			return []byte(key + renamed)
		}
		return match
	})
	left, _ := discover.Images(manifest) // kubectl reports what is no YAML.
	for _, image := range left {
		if renamed, ok := r[fullName(image.Ref)]; ok && renamed != image.Ref {
			log.Warnf("%s names %s in a way that cannot be changed; make it %s there", image.Where(), image.Ref, renamed)
		}
	}
	return manifest
}

// Rename copies manifests with the renames in a file, as helm's post-renderer.
func Rename(out io.Writer, in io.Reader, tableFile string, log *progress.Log) error {
	var table renames
	data, err := os.ReadFile(tableFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &table); err != nil {
		return err
	}
	if data, err = text.ReadAll(in, discover.MaxSize); err != nil {
		return err
	}
	_, err = out.Write(table.apply(data, log))
	return err
}
