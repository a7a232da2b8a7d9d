package rpm

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/rpmrepo"
)

// What is read of a package is written into the bundle's own index, and has to read the same from there.
func FuzzPrimary(f *testing.F) {
	f.Add(`<?xml version="1.0"?><metadata><package type="rpm"><name>a&amp;b</name><arch>noarch</arch><version epoch="1" ver="2" rel='3'/>
<checksum type="sha256" pkgid="YES">AB</checksum><summary>s</summary><size package="1" installed="2"/><location href="a.rpm"/><format>
<rpm:provides><rpm:entry name="a" flags="EQ" epoch="0" ver="2"/></rpm:provides>
<rpm:requires><rpm:entry name="(b if c &gt;= 1)" pre="1"/></rpm:requires><file>/bin/a</file></format></package></metadata>`)
	f.Add(`<metadata packages="0"/><package pkgid="ab"><file>/a&lt;</file></package>`)
	f.Fuzz(func(t *testing.T, document string) {
		found, err := readPrimary(strings.NewReader(document))
		if err != nil {
			return
		}
		for _, p := range found {
			again, err := readPrimary(strings.NewReader("<metadata>" + p.primaryXML() + "</metadata>"))
			require.NoError(t, err)
			require.Len(t, again, 1)
			require.Equal(t, p.primaryXML(), again[0].primaryXML())
		}
		require.NoError(t, readFilelists(strings.NewReader(document), found, map[string]bool{"/a<": true}))
	})
}

func FuzzDependency(f *testing.F) {
	for _, seed := range []string{"perl(A::B) >= 1:2-3", "(a or (b if c else d))", "(a >= 2~rc with a < 3^x)", "((a) unless b)", "a == 01.a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseDependency(text)
		if err != nil {
			return
		}
		for a := range d.parts() {
			for b := range d.parts() {
				require.Equal(t, a.evr.compare(b.evr), -b.evr.compare(a.evr))
				require.Equal(t, a.overlaps(b), b.overlaps(a))
			}
		}
	})
}

func FuzzModules(f *testing.F) {
	f.Add(rpmrepo.Default("perl:5.26") + rpmrepo.Module("perl:5.26", "c", "x86_64", "platform: [el8], perl: [-5]", "perl-4:5.26-1.el8.x86_64"))
	f.Fuzz(func(t *testing.T, document string) {
		modules, err := readModules(strings.NewReader(document))
		if err != nil {
			return
		}
		newStreams([]*repository{{modules: modules}}, target{major: "8"}, nil)
		for _, m := range modules {
			again, err := readModules(strings.NewReader(m.artifact(reason{}).Metadata))
			require.NoError(t, err)
			require.Len(t, again, 1)
			require.Equal(t, m.Data, again[0].Data)
		}
	})
}

func FuzzHeader(f *testing.F) {
	const oneEntry = headerMagic + "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x08"
	entry := func(tag string) string {
		return oneEntry + "\x00\x00" + tag + "\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00\x08abcdefgh"
	}
	f.Add([]byte(entry("\x01\x0c") + entry("\x13\xe4") + "payload"))
	f.Fuzz(func(t *testing.T, file []byte) {
		require.Error(t, verifyPackage(bytes.NewReader(append(make([]byte, leadSize), file...)), nil), "no key signed it")
		if main, err := readHeader(bytes.NewReader(file), 0); err == nil {
			_ = verifyPayload(strings.NewReader("payload"), main) // It must not panic.
		}
	})
}

func TestAnIndexThatWouldFillMemoryIsRefused(t *testing.T) {
	reader := primaryReader{kept: maxKept - 100}
	err := scanTags(strings.NewReader("<package>"+strings.Repeat("<file>/a</file>", 10)), reader.visit)
	require.ErrorContains(t, err, "past the limit of 2 GiB in memory")
}
