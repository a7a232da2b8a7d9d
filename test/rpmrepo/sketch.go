package rpmrepo

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Sketch writes a repository's signed metadata without the packages. It needs no tools, and is
// quick enough for tens of thousands of packages.
func Sketch(t testing.TB, packages []Package, modules ...string) *Repo {
	t.Helper()
	r := &Repo{t.TempDir(), t}
	const namespace = "http://linux.duke.edu/metadata/"
	each := func(root, attributes string, write func(Package, io.Writer)) func(io.Writer) {
		return func(w io.Writer) {
			fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<%s %s packages=\"%d\">\n", root, attributes, len(packages))
			for _, p := range packages {
				write(p.withDefaults(), w)
			}
			fmt.Fprintf(w, "</%s>\n", root)
		}
	}
	entries := r.writeIndex("primary", each("metadata", `xmlns="`+namespace+`common" xmlns:rpm="`+namespace+`rpm"`, Package.writePrimary)) +
		r.writeIndex("filelists", each("filelists", `xmlns="`+namespace+`filelists"`, Package.writeFilelist))
	if len(modules) > 0 {
		entries += r.writeIndex("modules", func(w io.Writer) { fmt.Fprint(w, strings.Join(modules, "")) })
	}
	r.Write("repodata/repomd.xml", []byte(`<repomd xmlns="`+namespace+`repo">`+entries+"</repomd>\n"))
	r.Sign()
	return r
}

func (r *Repo) writeIndex(kind string, fill func(io.Writer)) (entry string) {
	name := "repodata/" + kind + ".gz"
	r.Write(name, nil)
	file, err := os.Create(r.Path(name))
	require.NoError(r.t, err)
	digest := sha256.New()
	packed, _ := gzip.NewWriterLevel(io.MultiWriter(file, digest), gzip.BestSpeed)
	buffered := bufio.NewWriter(packed)
	fill(buffered)
	require.NoError(r.t, errors.Join(buffered.Flush(), packed.Close(), file.Close()))
	return fmt.Sprintf(`<data type=%q><checksum type="sha256">%x</checksum><location href=%q/></data>`, kind, digest.Sum(nil), name)
}

func (p Package) id() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(p.Name+" "+p.Version+" "+p.Arch)))
}

func versionAttributes(s string) string {
	epoch, version, release := splitVersion(s)
	return strings.TrimSuffix(fmt.Sprintf("epoch=%q ver=%q rel=%q", epoch, version, release), ` rel=""`)
}

func (p Package) writePrimary(w io.Writer) {
	fmt.Fprintf(w, `<package type="rpm">
  <name>%[1]s</name>
  <arch>%[2]s</arch>
  <version %[3]s/>
  <checksum type="sha256" pkgid="YES">%[4]s</checksum>
  <summary>A package</summary>
  <description>%[5]s</description>
  <size package="1000" installed="2000" archive="3000"/>
  <location href="Packages/%[1]s-%.8[4]s.rpm"/>
  <format>
    <rpm:sourcerpm>%[6]s-%[7]s.src.rpm</rpm:sourcerpm>
`, p.Name, p.Arch, versionAttributes(p.Version), p.id(), strings.Repeat("It does &lt;this&gt;. ", 20), p.Source, p.Version)
	writeEntries(w, "provides", append([]string{p.Name + " = " + p.Version}, p.Provides...))
	writeEntries(w, "requires", slices.Concat(p.RequiresPre, p.Requires))
	writeEntries(w, "conflicts", p.Conflicts)
	writeEntries(w, "obsoletes", p.Obsoletes)
	writeEntries(w, "recommends", p.Recommends)
	for _, file := range p.Files {
		if strings.HasPrefix(file, "/etc/") || strings.Contains(file, "bin/") {
			fmt.Fprintf(w, "    <file>%s</file>\n", file)
		}
	}
	fmt.Fprint(w, "  </format>\n</package>\n")
}

func writeEntries(w io.Writer, tag string, dependencies []string) {
	flags := map[string]string{"<": "LT", "<=": "LE", "=": "EQ", ">=": "GE", ">": "GT"}
	fmt.Fprintf(w, "    <rpm:%s>\n", tag)
	for _, dependency := range dependencies {
		if words := strings.Fields(dependency); len(words) == 3 && dependency[0] != '(' {
			fmt.Fprintf(w, "      <rpm:entry name=%q flags=%q %s/>\n", words[0], flags[words[1]], versionAttributes(words[2]))
		} else {
			fmt.Fprintf(w, "      <rpm:entry name=%q/>\n", html.EscapeString(dependency))
		}
	}
	fmt.Fprintf(w, "    </rpm:%s>\n", tag)
}

func (p Package) writeFilelist(w io.Writer) {
	fmt.Fprintf(w, "<package pkgid=%q name=%q arch=%q>\n  <version %s/>\n", p.id(), p.Name, p.Arch, versionAttributes(p.Version))
	for _, file := range p.Files {
		fmt.Fprintf(w, "  <file>%s</file>\n", file)
	}
	fmt.Fprint(w, "</package>\n")
}
