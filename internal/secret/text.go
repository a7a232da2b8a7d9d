package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A settingForm is one way to write a name and its value in a line. Each has the two as its groups.
type settingForm struct {
	pattern *regexp.Regexp
	// quoted is set where the value is surely a string, and so also counts in a program's source.
	quoted bool
}

var settingForms = []settingForm{
	// "name": "value", name = 'value'. An operator after the quote means that the quote ends a string.
	{regexp.MustCompile(`([\w.-]+)["']?\s*[:=]\s*["']([^"'\s~+,)\]}|%;][^"']*)["']`), true},
	// The same as a whole line, where the value may start with any character.
	{regexp.MustCompile(`^\s*["']?([\w.-]+)["']?\s*[:=]\s*["']([^"']+)["']\s*[,;]?\s*(?:#.*)?$`), true},
	// A password of several words in INI.
	{regexp.MustCompile(`(?i)^\s*([\w.-]*pass(?:word|wd|phrase))\s+=\s+([\w!@%^.-]+(?: [\w!@%^.-]+)+)\s*$`), false},
	// A part of a connection string.
	{regexp.MustCompile(`(?i)\w=[^;]*;\s*(password|pwd|accountkey|sharedaccesskey)=([^;\s"']+)`), true},
	// name=value, also after a flag such as --set=
	{regexp.MustCompile(`(?:-[\w-]+=["']?)?([\w.\[\]-]+)=["']?([^\s"',&]*(?:,$|, )?)`), false},
	// A whole line of YAML, TOML or INI.
	{regexp.MustCompile(`^[\s-]*([\w.-]+)(?:\s*:\s+|\s+=\s*|=\s+)([^\s"'|>&*\[{]\S*)\s*(?:\s#.*)?$`), false},
	// --name value
	{regexp.MustCompile(`(?:^|\s)--([\w-]*(?:password|passphrase|token|secret|api-key))` +
		`\s+["']?([^\s"'|;&>\\-][^\s"']*)`), false},
	// A header of HTTP.
	{regexp.MustCompile(`(?i)\b(authorization):\s*(?:bearer|basic|token)\s+([^\s"']+)`), true},
	{regexp.MustCompile(`(?:-H|--header)[\s=]*["']([\w-]+):\s*([^\s"']+)["']`), true},
	// XML, Redis and .netrc
	{regexp.MustCompile(`<([\w.-]+)>([^<\s]+)</`), true},
	{regexp.MustCompile(`^\s*(requirepass|masterauth|auth_pass|rootpw|(?:machine \S+ login \S+ )?password)` +
		`\s+([^\s=:]\S*)\s*$`), false},
	// The default of a shell variable.
	{regexp.MustCompile(`\$\{(\w+):?[-=]([^}]+)\}`), true},
}

var (
	// token is a credential whose issuer gives it a fixed start: GitHub, GitLab, Slack, Vault, Google,
	// a JWT, and the webhook of a chat.
	token = regexp.MustCompile(`\b(gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{40}|glpat-[\w-]{20}|xox[bpas]-\d[\w-]{20}|` +
		`hvs\.[\w-]{24}|AIza[\w-]{35}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10}|` +
		`hooks\.slack\.com/services/\w+/\w+/\w*[a-z]\w*|discord(app)?\.com/api/webhooks/\d+/[\w-]{20})`)
	// bareLogin is USER:PASSWORD@HOST with no scheme, as for a proxy or a database. A port or a path tells
	// it from an email address.
	bareLogin = regexp.MustCompile(
		`(?:^|[\s"'=])([\w.-]+):([^\s:/"']+)@(?:(?:tcp|unix)\(|[\w.-]+(?::\d{2,5}(?:$|[\s/"'?])|/))`)
	// flagInProse is a flag that a sentence speaks of. The next word is not its value.
	flagInProse = regexp.MustCompile(`--[\w-]+\s+(?:to|when|if|and|or|for|is|was|with|in|on|as|at|by|from|the|a|so|` +
		`that|which|can|may|must|will|flags?|options?|arguments?|parameters?|instead|too)(?:$|[\s.,:;)])`)
	// code is what a program, rather than a person, puts after "=".
	code = regexp.MustCompile(`^[\w.]+([(\[]|[,)]+:?\s*$)`)
	// fileFlag has paths as its values.
	fileFlag = regexp.MustCompile(`--((helm-)?set-file|from-file)[= ]\S+`)
	// One of hints is in every line that the forms above can find something in. That makes large files quick.
	hints = []string{
		"pass", "pw", "psk", "token", "key", "secret", "cred", "auth", "salt", "docker", "header", "sig", "://",
		"curl", " -p", " -a", " -u", "--user", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox",
		"hvs.", "aiza", "eyj", "ls0tls1", "peers", "identified", "@",
	}
)

func hasHint(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(text, hint) })
}

// A setting is a name and its value.
type setting struct{ name, value string }

// settings returns the names and values of a line. With quotedOnly it leaves out what may be code.
func settings(line string, quotedOnly bool) (pairs []setting) {
	line = fileFlag.ReplaceAllString(line, " ")
	line = flagInProse.ReplaceAllString(line, " ")
	for _, form := range settingForms {
		if quotedOnly && !form.quoted {
			continue
		}
		for _, match := range form.pattern.FindAllStringSubmatch(line, -1) {
			if form.quoted || !code.MatchString(match[2]) {
				pairs = append(pairs, setting{match[1], match[2]})
			}
		}
	}
	return append(pairs, namedValues(pairs)...)
}

// namedValues joins X.name=NAME and X.value=VALUE, by which Helm's flags set a container's variable.
func namedValues(pairs []setting) (joined []setting) {
	names := map[string]string{}
	for _, pair := range pairs {
		if item, ok := strings.CutSuffix(pair.name, ".name"); ok {
			names[item+".value"] = pair.value
		}
	}
	for _, pair := range pairs {
		if name, ok := names[pair.name]; ok {
			joined = append(joined, setting{name, pair.value})
		}
	}
	return joined
}

func hasBareLogin(line string) bool {
	return strings.Contains(line, "@") && slices.ContainsFunc(bareLogin.FindAllStringSubmatch(line, -1),
		func(login []string) bool { return login[1] != "sip" && !isPlaceholder(login[2]) })
}

// inLine returns the secrets of one line of a command, a script or a settings file.
func inLine(line string, quotedOnly bool) (found []Finding) {
	if !hasHint(line) {
		return nil
	}
	urls := anyURL.FindAllString(line, -1)
	line = anyURL.ReplaceAllString(line, reference)
	if slices.ContainsFunc(urls, spellsLogin) {
		found = append(found, Finding{Kind: URLLogin, Key: "url"})
	}
	for _, pair := range settings(line, quotedOnly) {
		finding := Finding{Kind: Credential, Key: strings.TrimLeft(pair.name, "-")}
		if isCredential(finding.Key, pair.value) && !slices.Contains(found, finding) {
			found = append(found, finding)
		}
	}
	for _, finding := range inCommand(line) {
		if !slices.Contains(found, finding) {
			found = append(found, finding)
		}
	}
	if found == nil && hasBareLogin(line) {
		found = append(found, Finding{Kind: URLLogin, Key: "url"})
	}
	if found == nil && token.MatchString(line) {
		found = append(found, Finding{Kind: Credential, Key: "token"})
	}
	return found
}

// inLines searches text that has no Jinja left. A command may go on after a backslash.
func inLines(text string, quotedOnly bool) (found []Finding) {
	command := ""
	for i, line := range strings.Split(text, "\n") {
		start, continues := strings.CutSuffix(line, `\`)
		command += start
		if continues && len(command) < maxCommand {
			continue
		}
		for _, finding := range inLine(command, quotedOnly) {
			finding.Line = i + 1
			found = append(found, finding)
		}
		command = ""
	}
	return append(found, inLine(command, quotedOnly)...)
}

// maxCommand bounds how many bytes of continued lines are read as one.
const maxCommand = 16 << 10

// MayBeInText is wider than [InValue], for where a false find costs nothing. It reports whether
// text sets something whose name passes [MayBeName].
func MayBeInText(text string) bool {
	return slices.ContainsFunc(settings(text, false), func(pair setting) bool {
		return MayBeName(pair.name) && !isPlaceholder(pair.value)
	})
}
