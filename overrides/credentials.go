package overrides

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/ref"
)

// reference stands for what a template fills in.
const reference = "\x00"

var (
	expressionTag = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	statementTag  = regexp.MustCompile(`(?s)\{%.*?%\}`)
	branchTag     = regexp.MustCompile(`(?s)\{%[-+\s]*el(se|if).*?%\}`)
	constant      = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	formatField   = regexp.MustCompile(`%(\(\w+\))?s|\{\w*\}`)
	// filledLogin and filledValue are a URL's login and an assigned value that come from a reference.
	filledLogin = regexp.MustCompile(`://[^/@\s]*\x00[^/@\s:]*@`)
	filledValue = regexp.MustCompile(`[\w.-]=["']?[\w.-]*\x00`)
	// harmless looks like a credential: a digest after a tag, and a flag whose values are paths.
	harmless = regexp.MustCompile(`@sha256:|--(helm-)?set-file[= ]\S+`)

	// assignment is name=value, as in a flag for helm.
	assignment = regexp.MustCompile(`(?:--(?:helm-)?set[\w-]*=["']?)?([\w.\[\]-]+)=["']?([^\s"',&]*)`)
	// item is 'name': 'value' or name='value'. An operator after the quote means that it closes a string.
	item = regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*["']([^"'\s~+,)\]}|%][^"']*)`)
	// noSecret is a switch, a variable of the environment, or the scheme before a header's credential.
	noSecret = regexp.MustCompile(`^\W*(?i:true|false|yes|no|[01]|null|basic|bearer|token|apikey)?\W*$|^\$(\{\w+\}|[A-Z_][A-Z\d_]*)$|\x00`)
	// pem is how a key begins, also in base64.
	pem             = regexp.MustCompile(`^(-----BEGIN|LS0tLS1CRUdJTi)`)
	encodedConstant = regexp.MustCompile(`\{\{[-\s(]*('[^']*'|"[^"]*")[\s)]*\|\s*b64encode`)
	// label names the key of a toleration or an affinity, or a Secret.
	label = regexp.MustCompile(`(^|\]\.)key$|(topologyKey|existingSecret)$`)
	// spelledLogin has a password that is no reference, whatever its user is.
	spelledLogin = regexp.MustCompile(`://(\{\{[^{}]*\}\}|[^/?#\s:])*:[^/?#\s{}]+@`)
)

// holdsSecret reports whether what lies under a key may be a credential.
func holdsSecret(key jinja.Value) bool {
	name := jinja.Str(key)
	return name == "header" || ref.IsSecretName(name) && !label.MatchString(name)
}

// mayHaveSecret reports whether text is better left in the inventory, where that costs nothing.
func mayHaveSecret(text string) bool {
	return assigns(text, func(name, _ string) bool { return holdsSecret(name) }, assignment, item)
}

// hasSecret is sure enough to refuse an inventory for.
func hasSecret(text string) bool {
	return ref.HasCredentials(harmless.ReplaceAllString(text, " ")) || assigns(text, isSecret, assignment, item)
}

func isSecret(name, value string) bool {
	return ref.NamesSecret(ref.SnakeCase(name)) || holdsSecret(name) && pem.MatchString(value)
}

func assigns(text string, matches func(name, value string) bool, forms ...*regexp.Regexp) bool {
	text = harmless.ReplaceAllString(text, " ")
	return slices.ContainsFunc(forms, func(form *regexp.Regexp) bool {
		return slices.ContainsFunc(form.FindAllStringSubmatch(text, -1), func(match []string) bool {
			return !noSecret.MatchString(match[2]) && matches(match[1], match[2])
		})
	})
}

// templateHasSecret reports whether a template has a credential itself, rather than a reference to one.
func templateHasSecret(source string, underSecretKey bool) bool {
	tags := slices.Concat(expressionTag.FindAllString(source, -1), statementTag.FindAllString(source, -1))
	literal := statementTag.ReplaceAllString(branchTag.ReplaceAllString(source, " "), "")
	texts := []string{expressionTag.ReplaceAllString(literal, reference)}
	for _, tag := range tags {
		if assigns(formatField.ReplaceAllString(tag, reference), isSecret, item) {
			return true
		}
		for _, quoted := range constant.FindAllString(tag, -1) {
			texts = append(texts, formatField.ReplaceAllString(strings.Trim(quoted, `'"`), reference))
		}
	}
	return underSecretKey && encodedConstant.MatchString(source) || slices.ContainsFunc(texts, func(text string) bool {
		return hasSecret(filledValue.ReplaceAllString(filledLogin.ReplaceAllString(text, "://"), reference))
	})
}

// withoutLogin drops the credentials of an upstream, which are not for the site.
func withoutLogin(raw jinja.Value) jinja.Value {
	switch raw := raw.(type) {
	case string:
		return ref.WithoutCredentials(spelledLogin.ReplaceAllString(raw, "://"))
	case jinja.Unsafe:
		return jinja.Unsafe(ref.WithoutCredentials(string(raw)))
	}
	return raw
}
