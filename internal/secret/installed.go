package secret

import (
	"archive/tar"
	"io"
	"path"
	"regexp"
	"strings"
)

// Installed has, by their paths, the files of an image or a package that are secrets as a whole.
type Installed map[string]Kind

// othersFiles matches where a system keeps published software, which has keys to test with.
var othersFiles = regexp.MustCompile(`^(usr/(local/)?)?(s?bin|lib\w*|share|include|go)/|snakeoil|` +
	`(^|/)(node_modules|(site|dist)-packages|vendor|gems|pkg/mod|\.cargo|python[\d.]+|` +
	`tests?|testdata|fixtures|examples?|samples?|demos?|docs?)/`)

// Search notes one file if it is a secret. Among published software it looks only for a signing key.
func (found Installed) Search(name string, size int64, content io.Reader) {
	name = path.Clean("/" + name)[1:]
	isOthers := othersFiles.MatchString(name)
	if size == 0 || isOthers && path.Ext(name) != ".key" || size > maxKeyFile && path.Ext(name) != ".tfstate" {
		return
	}
	head, _ := io.ReadAll(io.LimitReader(content, maxKeyFile)) // Damage is not this package's to report.
	kind := FileKind(name, head)
	if kind == SigningKey || kind != "" && kind != Inventory && !isOthers {
		found[name] = kind
	}
}

// SearchTar searches the files of a tar, as far as it can be read.
func (found Installed) SearchTar(r io.Reader) {
	files := tar.NewReader(r)
	for {
		header, err := files.Next()
		if err != nil {
			return
		}
		if header.Typeflag == tar.TypeReg {
			found.Search(header.Name, header.Size, files)
		}
	}
}

var (
	// buildArguments matches how an image's history records the arguments of a step.
	buildArguments = regexp.MustCompile(`^(?:RUN )?\|\d+ (.*?) /bin/|^(?:/bin/sh -c #\(nop\) +)?ARG (.*)`)
	// keyIDs are the fingerprints with which official images check their downloads.
	keyIDs = regexp.MustCompile(`^((0x)?[0-9A-F]{16,40}\s*)+$`)
)

// InImageConfig returns the secrets in an image's variables, each NAME=VALUE, and in the arguments of its steps.
func InImageConfig(variables, steps []string) []Finding {
	for _, step := range steps {
		if match := buildArguments.FindStringSubmatch(step); match != nil {
			variables = append(strings.Fields(match[1]+match[2]), variables...)
		}
	}
	var found []Finding
	seen := map[string]bool{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		isKeyID := strings.Contains(name, "KEY") && keyIDs.MatchString(value)
		kind := KeyKind([]byte(value))
		switch {
		case kind != "":
		case InURL(value):
			kind = URLLogin
		case isCredential(name, value) && !isKeyID:
			kind = Credential
		}
		if kind != "" && !seen[name] {
			seen[name] = true
			found = append(found, Finding{Kind: kind, Key: name})
		}
	}
	return found
}

// WholeFileKind is [FileKind] that also looks into an archive. It passes over inventories, which are samples there.
func WholeFileKind(name string, data []byte) Kind {
	if kind := FileKind(name, data); kind != "" && kind != Inventory {
		return kind
	}
	return inArchive(data)
}
