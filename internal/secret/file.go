package secret

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// PublicMark, in a comment on its line, lets through a value that only looks like a credential.
const PublicMark = "not a secret"

// format says how a text is searched.
type format int

const (
	anyFormat format = iota // as YAML or JSON if it parses, else as lines
	lines                   // a script or a command
	program                 // source code, in which only a string in quotes is a value
)

var formats = map[string]format{
	".sh": lines, ".bash": lines, ".toml": lines, ".ini": lines, ".env": lines, ".properties": lines,
	".md": lines, ".rst": lines, ".txt": lines,
	".py": program, ".go": program, ".js": program, ".rb": program, ".pl": program, ".lua": program,
	".ps1": program, ".tf": program,
}

// secretFiles are the files that hold nothing but secrets. A row needs all of its patterns to match.
var secretFiles = []struct {
	kind          Kind
	name, content *regexp.Regexp
}{
	{kind: TerraformState, name: regexp.MustCompile(`\.tfstate(\.|$)`)},
	{kind: TerraformState, content: regexp.MustCompile(`\A\s*\{[^{]*"terraform_version"[^{]*"lineage"`)},
	{kind: VaultPassword, name: regexp.MustCompile(`(?i)^\.?(ansible[._-])?vault[._-]?(pass(w(or)?d)?|pwd?|key)([._-]\w+)?$`)},
	{kind: LoginFile, name: regexp.MustCompile(`^([._]netrc|\.git-credentials|\.pgpass|\.?htpasswd|.*\.creds)$`)},
	{kind: Kubeconfig, name: regexp.MustCompile(`^(super-)?admin\.conf$`)},
	{kind: Kubeconfig, content: regexp.MustCompile(`(?ms)\A(.*\n)?users:\s*^\s*- .*^\s+(client-key-data|token|password): ["']?\w`)},
}

// FileKind says what a file is that is a secret as a whole, and returns "" for any other.
// It goes by the content, and by the name where that is all there is to go by.
func FileKind(name string, data []byte) Kind {
	if kind := KeyKind(data); kind == SigningKey || kind != "" && isKeyFile(data) {
		return kind
	}
	isCode := bytes.HasPrefix(data, []byte("#!")) || slices.Contains([]string{".yml", ".yaml", ".j2", ".py", ".md"}, path.Ext(name))
	for _, file := range secretFiles {
		byName := file.name != nil && !isCode && file.name.MatchString(path.Base(name))
		if byName || file.content != nil && len(data) > 0 && file.content.Match(data[:min(len(data), maxKeyFile)]) {
			return file.kind
		}
	}
	return ""
}

// keyFileStart is how a file of keys and certificates begins, with what openssl and age write before them.
var keyFileStart = regexp.MustCompile(`\A\s*(-----BEGIN |---- BEGIN |Bag Attributes|# created: |AGE-SECRET|PuTTY-)`)

// isKeyFile tells a file of keys from a document that has a key in it.
func isKeyFile(data []byte) bool {
	return keyFileStart.Match(data) || isBinaryKey(data) || decodeBase64(string(data)) != nil
}

// InFile returns the secrets in a file, each with a key of its own. The name tells its format.
func InFile(name string, data []byte) []Finding {
	if kind := FileKind(name, data); kind != "" {
		return []Finding{{Kind: kind}}
	}
	s := newSearch()
	if !bytes.ContainsRune(data, 0) {
		s.text(place{}, string(data), formatOf(name, data))
	}
	all := strings.Split(string(data), "\n")
	found := slices.DeleteFunc(s.found, func(f Finding) bool {
		isKey := f.Kind == PrivateKey || f.Kind == SigningKey
		return !isKey && f.Line <= len(all) && strings.Contains(all[f.Line-1], PublicMark)
	})
	// A key counts wherever it is, also in a comment or a program.
	kind := KeyKind(data)
	if kind != "" && !slices.ContainsFunc(found, func(f Finding) bool { return f.Kind == kind }) {
		found = append(found, Finding{Kind: kind})
	}
	return numbered(found)
}

func formatOf(name string, data []byte) format {
	form := formats[path.Ext(strings.TrimSuffix(name, ".j2"))]
	firstLine, _, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case form != anyFormat || !bytes.HasPrefix(firstLine, []byte("#!")):
		return form
	case bytes.Contains(firstLine, []byte("python")):
		return program
	}
	return lines
}

// numbered tells apart the findings that have one key, so that a waiver for one does not cover the next.
func numbered(found []Finding) []Finding {
	seen := map[string]int{}
	for i, finding := range found {
		seen[finding.Key]++
		if count := seen[finding.Key]; count > 1 {
			found[i].Key = fmt.Sprintf("%s~%d", finding.Key, count)
		}
	}
	return found
}
