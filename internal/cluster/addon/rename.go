package addon

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// renames map an image's full name to the one to run.
type renames map[string]string

// renamer renames the images of one addon. It goes to helm's post-renderer as JSON.
type renamer struct {
	Addon string
	Names renames
	// Waive is the lock's, and is nil for one that predates gaps.
	Waive []manifests.Waiver
	Force bool
	// WrittenOnly is set for a lock whose plan had only the images that manifests spell out.
	WrittenOnly bool
}

func (m *Manager) imagePrefix() string {
	return m.endpoints().ImagePrefix(m.endpoints().ForImages()[0], m.Bundle.ID())
}

// renamerFor returns the addon's own replacements, and with onSite the site's name for each of the bundle's images.
func (m *Manager) renamerFor(a *unpacked, onSite bool) renamer {
	table := renames{}
	for _, artifact := range m.Bundle.Lock.Find(manifests.KindImage) {
		if image, err := layout.ParseImage(artifact.Ref); err == nil && onSite {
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
	lock := m.Bundle.Lock
	return renamer{Addon: a.Name, Names: table, Waive: lock.Waive, Force: m.Force, WrittenOnly: lock.PredatesPlanner()}
}

// fullName returns an image's name with its registry and tag, and "" for what is no image.
func fullName(word string) string {
	image, err := layout.ParseImage(word)
	if err != nil {
		return ""
	}
	return image.String()
}

// mention is a word, with the key before it if that says that an image follows.
var mention = regexp.MustCompile(`((?i:[\w.-]*image)["']?[:=][ \t]*["']?)?(\w[\w.:/@-]*\w)`)

// apply changes the images' names in the text, and no other byte. One that it cannot reach is a gap.
func (r renamer) apply(manifest []byte, log *ui.Log) ([]byte, error) {
	if len(r.Names) == 0 {
		return manifest, nil
	}
	manifest = r.Names.inWords(manifest)
	for _, image := range r.Names.leftIn(manifest) {
		manifest = r.Names.inParts(manifest, image.Ref)
	}
	var gaps gap.List
	for _, image := range r.Names.leftIn(manifest) {
		if image.Indirect && r.WrittenOnly {
			continue
		}
		gaps.Add(gap.Gap{
			ID:   "addon-rename:" + r.Addon + ":" + fullName(image.Ref),
			What: fmt.Sprintf("%s names %s in a way that cannot be changed", image.Where(), image.Ref),
			Fix: fmt.Sprintf("make it %s in the manifest or the values; if no pod runs it, "+
				"`spraycan addon apply --force` goes on", r.Names[fullName(image.Ref)]),
		})
	}
	lock := &manifests.Lock{}
	lock.Waive = r.Waive
	stopping, tolerated := lock.Judge(gaps)
	if r.Force {
		tolerated = append(tolerated, stopping...)
		stopping = nil
	}
	for _, g := range tolerated {
		log.Warnf("%s", g.Warning())
	}
	return manifest, fault.Missing.Wrap(stopping.Err())
}

// inWords renames the images that are written as one word.
func (r renames) inWords(manifest []byte) []byte {
	return mention.ReplaceAllFunc(manifest, func(match []byte) []byte {
		parts := mention.FindSubmatch(match)
		key := string(parts[1])
		word := string(parts[2])
		// A bare word such as "nginx" is also the name of containers and labels.
		if key == "" && !strings.Contains(word, ":") {
			return match
		}
		if renamed, ok := r[fullName(word)]; ok {
			return []byte(key + renamed)
		}
		return match
	})
}

// inParts renames an image that is written as a whole repository and a tag, if the tag can stay.
func (r renames) inParts(manifest []byte, image string) []byte {
	renamed := r[fullName(image)]
	repository := tagOrDigest.ReplaceAllString(image, "")
	const key = `((?i:repository|repo|image)["']?:[ \t]*["']?)`
	field := regexp.MustCompile(key + regexp.QuoteMeta(repository) + `(["'\s,}]|$)`)
	changed := field.ReplaceAll(manifest, []byte("${1}"+tagOrDigest.ReplaceAllString(renamed, "")+"${2}"))
	// The change stands only if it makes of that image the right one, and of no other a wrong one.
	before, _ := imagescan.Images(manifest) // kubectl reports what is no YAML.
	after, _ := imagescan.Images(changed)
	isRight := slices.EqualFunc(before, after, func(old, next imagescan.Image) bool {
		return next.Ref == old.Ref || next.Ref == r[fullName(old.Ref)]
	})
	if !isRight {
		return manifest
	}
	return changed
}

var tagOrDigest = regexp.MustCompile(`[:@][^/]*$`)

// leftIn returns the images of a manifest, and of its operators, that have yet to be renamed.
func (r renames) leftIn(manifest []byte) []imagescan.Image {
	found, _ := imagescan.Search(manifest) // kubectl reports what is no YAML.
	imagescan.AddOperands([]*imagescan.Findings{found}, nil)
	return slices.DeleteFunc(found.Images, func(image imagescan.Image) bool {
		renamed, ok := r[fullName(image.Ref)]
		return !ok || renamed == image.Ref
	})
}

// Rename copies manifests with the renames in a file, as helm's post-renderer.
func Rename(out io.Writer, in io.Reader, tableFile string, log *ui.Log) error {
	var table renamer
	data, err := os.ReadFile(tableFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &table); err != nil {
		return err
	}
	data, err = text.ReadAll(in, imagescan.MaxSize)
	if err != nil {
		return err
	}
	data, err = table.apply(data, log)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}
