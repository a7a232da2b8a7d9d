package kubespray

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// kubesprayName matches the families of kubespray's variables, and its groups, roles and playbooks.
	kubesprayName = regexp.MustCompile(`\b(kube(adm|let|ctl|config)?|k8s|etcd|helm|calico|cilium|containerd|` +
		`crio|docker|container|bootstrap|upgrade|reset|image)_[a-z]|\b(kube-(master|node)|k8s-cluster)($|[^\w-])|` +
		`\broles/(kube|container-|download|etcd|network_)|\bplaybooks/[\w-]+\.yml|` +
		`\b(cluster|scale|reset|facts|remove[-_]node|recover[-_]control[-_]plane)\.yml`)
	// sentence matches help and messages, which may tell the user what to set.
	sentence  = regexp.MustCompile(`(^| )[a-z]+,? [a-z]+( |$)`)
	snakeCase = regexp.MustCompile(`\w+_\w+`)
)

func isSentence(literal string) bool {
	return sentence.MatchString(literal) && !strings.Contains(literal, "{{") && !strings.Contains(literal, " | ")
}

// foreignLiterals returns the strings, other than sentences, of the product code that must not know kubespray.
// Each has its position.
func foreignLiterals(t *testing.T) map[string]string {
	t.Helper()
	literals := map[string]string{}
	files := token.NewFileSet()
	exempt := []string{"../../internal/kubespray", "../../overrides", "../../test"}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if slices.Contains(exempt, path) {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(entry.Name(), "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				if !isSentence(text) {
					literals[text] = files.Position(literal.Pos()).String()
				}
			}
		}
		return nil
	})
	require.NoError(t, err)
	require.NotEmpty(t, literals)
	return literals
}

func TestOnlyThisPackageAndOverridesNameKubespray(t *testing.T) {
	for _, literal := range []string{"kube_version", "k8s_cluster", "upgrade-cluster.yml", "{{ helm_version or '' }}"} {
		require.True(t, kubesprayName.MatchString(literal) && !isSentence(literal), literal)
	}
	for literal, position := range foreignLiterals(t) {
		assert.NotRegexp(t, kubesprayName, literal, "%s: give it a name in internal/kubespray", position)
	}
}

func TestNoOtherPackageNamesAVariableOfTheNewestRelease(t *testing.T) {
	variables, err := fixture(t, newest).VariableNames()
	require.NoError(t, err)
	require.Contains(t, variables, KubeVersionVariable)
	for literal, position := range foreignLiterals(t) {
		for _, word := range snakeCase.FindAllString(literal, -1) {
			assert.False(t, slices.Contains(variables, word), "%s: give %s a name in internal/kubespray", position, word)
		}
	}
}
