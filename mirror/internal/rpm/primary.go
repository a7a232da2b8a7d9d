package rpm

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxKept bounds what is kept of one index, at itemSize for each tag besides its text.
	maxKept  = 2 << 30
	itemSize = 16
	// maxInPackage bounds one package's elements. A kernel has some 30,000.
	maxInPackage = 1_000_000
)

// primaryReader collects the packages of a primary.xml.
type primaryReader struct {
	packages        []*pkg
	current         *pkg
	list            relation
	complete        bool
	kept, inPackage int
	// entries holds each distinct dependency once, by its XML. Most recur in many packages.
	entries map[string]*dependency
}

func readPrimary(r io.Reader) ([]*pkg, error) {
	reader := primaryReader{entries: map[string]*dependency{}}
	if err := scanTags(r, reader.visit); err != nil {
		return nil, err
	}
	if !reader.complete {
		return nil, errors.New("it is not a whole list of packages")
	}
	return reader.packages, nil
}

func (r *primaryReader) visit(name []byte, t tag) error {
	switch string(name) {
	case "metadata":
		r.complete = bytes.Contains(t, []byte("/>"))
	case "/metadata":
		r.complete = r.current == nil
	case "package":
		r.current = &pkg{}
		r.inPackage = 0
	default:
		if r.current == nil {
			break
		}
		if err := r.count(name, t); err != nil {
			return err
		}
		return r.visitInPackage(name, t)
	}
	return nil
}

func (r *primaryReader) count(name []byte, t tag) error {
	r.kept += itemSize
	if string(name) != "rpm:entry" { // addEntry counts the text of those that are new.
		r.kept += len(t)
	}
	r.inPackage++
	switch {
	case r.inPackage > maxInPackage:
		return fmt.Errorf("package %d is past the limit of %d XML tags", len(r.packages)+1, maxInPackage)
	case r.kept > maxKept:
		return fmt.Errorf("its packages are past the limit of %d GiB in memory", maxKept>>30)
	}
	return nil
}

func (r *primaryReader) visitInPackage(name []byte, t tag) error {
	switch p := r.current; string(name) {
	case "rpm:entry":
		return r.addEntry(t)
	case "file":
		p.files = append(p.files, t.text())
	case "name":
		p.name = t.text()
	case "arch":
		p.arch = t.text()
	case "version":
		p.evr = t.evr()
	case "checksum":
		p.hash = t.attribute("type")
		p.checksum = strings.ToLower(t.text())
	case "location":
		p.base = t.attribute("xml:base")
		p.location = t.attribute("href")
	case "size":
		// A missing size costs a download, which finds the real one.
		p.size, _ = strconv.ParseInt(t.attribute("package"), 10, 64)
		p.installedSize, _ = strconv.ParseInt(t.attribute("installed"), 10, 64)
	case "summary":
		p.summary = t.text()
	case "rpm:license":
		p.license = t.text()
	case "rpm:vendor":
		p.vendor = t.text()
	case "rpm:sourcerpm":
		p.source = t.text()
	case "/package":
		if p.name == "" || p.evr.version == "" || p.checksum == "" || p.location == "" {
			return fmt.Errorf("package %d (%s) lacks a name, a version, a checksum or a location", len(r.packages)+1, p)
		}
		r.packages = append(r.packages, p)
		r.current = nil
	default:
		if kind := slices.Index(relationTags[:], string(name)); kind >= 0 {
			r.list = relation(kind)
		}
	}
	return nil
}

func (r *primaryReader) addEntry(t tag) error {
	t = bytes.TrimSpace(t)
	d := r.entries[string(t)]
	if d == nil {
		d = &dependency{name: t.attribute("name"), sense: parseSense(senseFlags, t.attribute("flags"))}
		if d.sense != 0 {
			d.evr = t.evr()
		} else if strings.HasPrefix(d.name, "(") && r.list != provides {
			// One that does not parse stays a plain name, so it stops only those who need it.
			if rich, err := parseDependency(d.name); err == nil {
				d = rich
			}
		}
		d.pre = t.attribute("pre") == "1"
		r.entries[string(t)] = d
		r.kept += 2*len(t) + 8*itemSize // Its text is held twice, beside its fields.
	}
	// rpmlib(...) names features of rpm itself, which no package provides.
	if !strings.HasPrefix(d.name, "rpmlib(") {
		r.current.related[r.list] = append(r.current.related[r.list], d)
	}
	return nil
}

// readFilelists gives each package those of the paths that it holds.
func readFilelists(r io.Reader, packages []*pkg, paths map[string]bool) error {
	byChecksum := make(map[string]*pkg, len(packages))
	for _, p := range packages {
		byChecksum[p.checksum] = p
	}
	var current *pkg
	return scanTags(r, func(name []byte, t tag) error {
		switch string(name) {
		case "package":
			current = byChecksum[strings.ToLower(t.attribute("pkgid"))]
		case "file":
			path := t.rawText()
			if bytes.IndexByte(path, '&') >= 0 {
				path = []byte(html.UnescapeString(string(path)))
			}
			if current != nil && paths[string(path)] && !slices.Contains(current.files, string(path)) {
				current.files = append(current.files, string(path))
			}
		}
		return nil
	})
}
