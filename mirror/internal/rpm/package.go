package rpm

import (
	"fmt"
	"html"
	"strings"
)

// relation is one of a package's lists of dependencies.
type relation int

const (
	provides relation = iota
	requires
	conflicts
	obsoletes
	recommends
	suggests
	supplements
	enhances
	relations
)

var relationTags = [relations]string{
	"rpm:provides", "rpm:requires", "rpm:conflicts", "rpm:obsoletes",
	"rpm:recommends", "rpm:suggests", "rpm:supplements", "rpm:enhances",
}

// pkg is what repository metadata says of one RPM file.
type pkg struct {
	name, arch string
	evr        evr

	hash, checksum      string
	base, location      string
	size, installedSize int64

	summary, license, vendor string
	source                   string // the file name of the source package
	related                  [relations][]*dependency
	files                    []string // only those that a dependency may name

	repo *repository
}

func (p *pkg) String() string { return p.name + "-" + p.evr.String() + "." + p.arch }

// nevra always has the epoch, as module metadata spells it.
func (p *pkg) nevra() string {
	return fmt.Sprintf("%s-%s:%s-%s.%s", p.name, p.evr.epochOrZero(), p.evr.version, p.evr.release, p.arch)
}

// itself is the capability that a package's name and version stand for.
func (p *pkg) itself() *dependency { return &dependency{name: p.name, sense: equal, evr: p.evr} }

// isMultilib tells the 32-bit packages of an x86_64 repository.
func (p *pkg) isMultilib() bool { return strings.HasSuffix(p.arch, "86") }

// primaryXML returns the package's element of primary.xml.
func (p *pkg) primaryXML() string {
	var out strings.Builder
	out.WriteString("<package type='rpm'>")
	writeElement(&out, "name", p.name)
	writeElement(&out, "arch", p.arch)
	fmt.Fprintf(&out, "<version%s/>", p.evr.attributes())
	fmt.Fprintf(&out, "<checksum type='%s' pkgid='YES'>%s</checksum>",
		html.EscapeString(p.hash), html.EscapeString(p.checksum))
	writeElement(&out, "summary", p.summary)
	fmt.Fprintf(&out, "<size package='%d' installed='%d'/>", p.size, p.installedSize)
	fmt.Fprintf(&out, "<location href='%s'/><format>", html.EscapeString(p.location))
	writeElement(&out, "rpm:license", p.license)
	writeElement(&out, "rpm:vendor", p.vendor)
	writeElement(&out, "rpm:sourcerpm", p.source)
	for kind, list := range p.related {
		if len(list) == 0 {
			continue
		}
		fmt.Fprintf(&out, "<%s>", relationTags[kind])
		for _, d := range list {
			d.writeEntry(&out)
		}
		fmt.Fprintf(&out, "</%s>", relationTags[kind])
	}
	p.writeFiles(&out)
	out.WriteString("</format></package>")
	return out.String()
}

// filelistsXML returns the package's element of filelists.xml.
func (p *pkg) filelistsXML() string {
	var out strings.Builder
	fmt.Fprintf(&out, "<package pkgid='%s' name='%s' arch='%s'><version%s/>",
		html.EscapeString(p.checksum), html.EscapeString(p.name), html.EscapeString(p.arch), p.evr.attributes())
	p.writeFiles(&out)
	out.WriteString("</package>")
	return out.String()
}

func (p *pkg) writeFiles(out *strings.Builder) {
	for _, file := range p.files {
		writeElement(out, "file", file)
	}
}

func (d *dependency) writeEntry(out *strings.Builder) {
	fmt.Fprintf(out, "<rpm:entry name='%s'", html.EscapeString(d.name))
	if d.sense != 0 {
		fmt.Fprintf(out, " flags='%s'%s", senseFlags[d.sense], d.evr.attributes())
	}
	if d.pre {
		out.WriteString(" pre='1'")
	}
	out.WriteString("/>")
}

func (v evr) epochOrZero() string {
	if v.epoch == "" {
		return "0"
	}
	return v.epoch
}

func (v evr) attributes() string {
	s := fmt.Sprintf(" epoch='%s' ver='%s'", html.EscapeString(v.epochOrZero()), html.EscapeString(v.version))
	if v.release != "" {
		s += " rel='" + html.EscapeString(v.release) + "'"
	}
	return s
}

func writeElement(out *strings.Builder, tag, text string) {
	if text != "" {
		fmt.Fprintf(out, "<%s>%s</%s>", tag, html.EscapeString(text), tag)
	}
}
