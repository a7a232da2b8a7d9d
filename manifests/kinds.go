package manifests

import "fmt"

// Kind says what an artifact is.
type Kind string

// The kinds of artifact. Each has a row in the table below, and one in package mirror's.
const (
	KindSource  Kind = "source"
	KindFile    Kind = "file"
	KindImage   Kind = "image"
	KindChart   Kind = "chart"
	KindPackage Kind = "package"
	KindPython  Kind = "python"
	KindGalaxy  Kind = "galaxy"
)

// KindInfo is what spraycan knows of a kind, apart from how to fetch it.
type KindInfo struct {
	Kind Kind
	// Noun counts artifacts in a sentence, and Heading stands above them on a page.
	Noun, Heading string
	// OnlyName, if set, says that a lock has at most one such artifact, and names it.
	OnlyName string
	// ExtraKey is the list under the spec's "extra" that asks for one more, if there is such a list.
	ExtraKey string
	// Component is the type that CycloneDX has for it.
	Component string

	// PlainFile says that it is checked by its checksum, or else by its format, and served under /files.
	PlainFile bool
	// AtURL says that a ref which is a URL gives the very bytes.
	AtURL bool
	// Repacked says that the bytes may be an archive that spraycan made of upstream's files.
	Repacked bool
	// PerPlatform says that it is pinned by a digest in its registry, with the parts for its need's platforms.
	// It takes no checksum, and its ref is no URL.
	PerPlatform bool
	// Indivisible says that its parts are fetched together, even for a delta, as some are made from others.
	Indivisible bool
	// Layered says that its content is in its parts, which a delta patches against those of another version.
	Layered bool
	// ReadByPlan says that a plan always looks inside it.
	ReadByPlan bool

	// parse reads a ref. Without it, a ref is any text.
	parse func(ref string) (Reference, error)
	// extraItem writes a need as an item of the list ExtraKey. Without it, the item is the ref.
	extraItem func(Need) string
}

var kinds = []KindInfo{
	{
		Kind: KindSource, Noun: "source", Heading: "kubespray", OnlyName: "kubespray", Component: "application",
		Repacked: true, ReadByPlan: true,
	},
	{
		Kind: KindFile, Noun: "file", Heading: "Files", ExtraKey: "files", Component: "file",
		PlainFile: true, AtURL: true,
		parse: parseFileRef, extraItem: fileItem,
	},
	{
		Kind: KindImage, Noun: "image", Heading: "Container images", ExtraKey: "images", Component: "container",
		PerPlatform: true, Layered: true,
		parse: parseImageRef,
	},
	{
		Kind: KindChart, Noun: "chart", Heading: "Helm charts", ExtraKey: "charts", Component: "application",
		Indivisible: true, ReadByPlan: true,
		parse: parseChartRef, extraItem: chartItem,
	},
	{
		Kind: KindPackage, Noun: "OS package", Heading: "OS packages", ExtraKey: "packages", Component: "library",
		AtURL: true,
	},
	{
		Kind: KindPython, Noun: "Python package", Heading: "Python", ExtraKey: "python", Component: "library",
		AtURL: true,
	},
	{
		Kind: KindGalaxy, Noun: "Galaxy item", Heading: "Ansible Galaxy", Component: "library",
		Repacked: true,
	},
}

// Kinds returns the table of kinds, which must not be changed.
func Kinds() []KindInfo { return kinds }

func (k Kind) row() *KindInfo {
	for i := range kinds {
		if kinds[i].Kind == k {
			return &kinds[i]
		}
	}
	return nil
}

// Info returns the kind's row. What is listed beside artifacts, such as an addon, gets one with only its name.
func (k Kind) Info() *KindInfo {
	if row := k.row(); row != nil {
		return row
	}
	return &KindInfo{Kind: k, Noun: string(k), Heading: string(k)}
}

// Check returns an error if the table lacks the kind.
func (k Kind) Check() error {
	if k.row() == nil {
		return fmt.Errorf("this spraycan does not know artifacts of the kind %q; use a newer spraycan", k)
	}
	return nil
}
