package secret

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// publicMark, in a comment on its line, lets through a value that only looks like a credential.
const publicMark = "not a secret"

// publishedKey is the SHA-256 of the sample CA for cert-manager that some old releases of kubespray have.
const publishedKey = "01511c7547d3cd01f31995d6d39e43d03dbd957e517fbc026fb3f8c14b6d15df"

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

// secretFiles are the files that hold nothing but secrets. All that a row states has to match.
var secretFiles = []struct {
	kind Kind
	name *regexp.Regexp
	// content is tried only where word, which is quicker to look for, is there.
	word    string
	content *regexp.Regexp
}{
	{kind: TerraformState, name: regexp.MustCompile(`\.tfstate(\.|$)`)},
	{kind: TerraformState, word: "lineage", content: regexp.MustCompile(
		`\A\s*\{[^{]*"terraform_version"[^{]*"lineage"`)},
	{kind: VaultPassword, name: regexp.MustCompile(
		`(?i)^\.?(ansible[._-])?vault[._-]?(pass(w(or)?d)?|pwd?|key)([_-]\w+)?(\.txt)?$`)},
	{kind: LoginFile, name: regexp.MustCompile(`^([._]netrc|\.git-credentials|\.pgpass|\.?htpasswd|.*\.creds)$`)},
	{kind: Kubeconfig, name: regexp.MustCompile(`^(super-)?admin\.conf$`)},
	{kind: Kubeconfig, word: "users", content: regexp.MustCompile(
		`(?ms)^users:\s*^\s*- .*\suser:\s(.*[\s{])?(client-key-data|token|password): ["']?\w`)},
	// Scripts, templates and manuals may well show an inventory, so these go by the name too.
	{kind: Inventory, name: iniFile, word: "ansible_", content: regexp.MustCompile(
		`(?m)^[\w.:\[\]-]+[ \t].*\bansible_(ssh_)?(host|user|pass\w*)=`)},
	{kind: Inventory, name: inventoryFile, word: "[", content: regexp.MustCompile(
		`(?m)^\[(all|kube[_-]\w+|\w+:children)(:vars)?\]`)},
	{kind: Inventory, name: inventoryFile, word: "all:", content: regexp.MustCompile(`(?m)^all:\s+(hosts|children):`)},
}

var (
	iniFile       = regexp.MustCompile(`^[^.]*$|\.(ini|cfg)$`)
	inventoryFile = regexp.MustCompile(`^[^.]*$|\.(ini|cfg|ya?ml)$`)
	// toolSettings are where people keep the logins of their tools. Some hold none.
	toolSettings = regexp.MustCompile(`^(\.envrc|\.env(\..*)?|(clouds|secure)\.ya?ml|.*\.tfvars(\.json)?|.*openrc.*)$`)
	dotEnv       = regexp.MustCompile(`^\.env(\.(local|dev|prod)\w*)?$`)
	// secretVariable has a secret's word anywhere in its name. In a .env that is enough.
	secretVariable = regexp.MustCompile(
		`(?m)^(?:export )?(?:\w+_)?(?:SECRET|KEY|TOKEN|PASS\w*|CREDENTIALS?|DSN|SALT)(?:_\w+)?=["']?([^\s"']+)["']?$`)
)

// FileKind says what a file is that is a secret as a whole, and returns "" for any other.
// It goes by the content, and by the name where that is all there is to go by.
func FileKind(name string, data []byte) Kind {
	if isKeyFile(data) && KeyKind(data) != "" {
		return KeyKind(data)
	}
	name = path.Base(name)
	head := asText(data[:min(len(data), maxKeyFile)])
	if toolSettings.MatchString(name) && len(inText(name, head)) > 0 {
		return LoginFile
	}
	if dotEnv.MatchString(name) && hasSecretVariable(head) {
		return LoginFile
	}
	if bytes.HasPrefix(head, []byte("#!")) {
		return ""
	}
	for _, file := range secretFiles {
		hasName := file.name == nil || file.name.MatchString(name)
		if hasName && bytes.Contains(head, []byte(file.word)) && (file.content == nil || file.content.Match(head)) {
			return file.kind
		}
	}
	return ""
}

func hasSecretVariable(data []byte) bool {
	return slices.ContainsFunc(secretVariable.FindAllSubmatch(data, -1), func(match [][]byte) bool {
		return !isPlaceholder(string(match[1]))
	})
}

// asText returns data as UTF-8 with Unix line ends, or as it is if it is no text.
func asText(data []byte) []byte {
	plain, err := text.Read(bytes.NewReader(data), 2*int64(len(data)))
	if err != nil {
		return data
	}
	return plain
}

// keyFileStart is how a file of keys and certificates begins, with what openssl and age write before them.
var keyFileStart = regexp.MustCompile(
	`\A\s*(-----BEGIN |---- BEGIN |Bag Attributes|# created: |AGE-SECRET|PuTTY-|age-enc)`)

// isKeyFile tells a file of keys from a document that has a key in it.
func isKeyFile(data []byte) bool {
	return keyFileStart.Match(data) || isBinaryKey(data) || decodeBase64(string(data)) != nil
}

// InFile returns the secrets in a file, each with a key of its own. The name tells its format.
func InFile(name string, data []byte) []Finding {
	if fmt.Sprintf("%x", sha256.Sum256(data)) == publishedKey {
		return nil
	}
	if kind := cmp.Or(FileKind(name, data), inArchive(data)); kind != "" {
		return []Finding{{Kind: kind}}
	}
	data = asText(data)
	found := inText(name, data)
	// A key counts wherever it is, also in a comment or a program.
	kind := KeyKind(data)
	if kind != "" && !slices.ContainsFunc(found, func(f Finding) bool { return f.Kind == kind }) {
		found = append(found, Finding{Kind: kind})
	}
	return numbered(found)
}

// inText searches a file that is text, and heeds its marks.
func inText(name string, data []byte) []Finding {
	if bytes.ContainsRune(data, 0) {
		return nil
	}
	s := newSearch()
	s.text(place{}, string(data), formatOf(name, data))
	all := strings.Split(string(data), "\n")
	return slices.DeleteFunc(s.found, func(f Finding) bool {
		isKey := f.Kind == PrivateKey || f.Kind == SigningKey
		return !isKey && f.Line <= len(all) && strings.Contains(all[f.Line-1], publicMark)
	})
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
