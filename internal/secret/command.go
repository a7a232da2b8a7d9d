package secret

import "regexp"

// passwordFlags are the commands that take a password under a flag whose name does not say so.
var passwordFlags = []*regexp.Regexp{
	regexp.MustCompile(`\b(curl)\s(?:[^|;]*\s)?(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)[\s=]*["']?[^\s:"']*:([^\s"']+)`),
	regexp.MustCompile(`\b(skopeo|crictl|podman|buildah)\s[^|;]*--[\w-]*creds[\s=]+["']?[^\s:"']*:([^\s"']+)`),
	regexp.MustCompile(`\b(ctr|etcdctl)\s(?:[^|;]*\s)?(?:-u|--user)[\s=]+["']?[^\s:"']*:([^\s"']+)`),
	regexp.MustCompile(`\b(login)\s(?:[^|;&]*\s)?-p[\s=]+["']?([^\s"']+)`),
	regexp.MustCompile(`\b(sshpass)\s+-p\s*["']?([^\s"']+)`),
	regexp.MustCompile(`\b(mysql|mysqldump|mysqladmin|mariadb)\s(?:[^|;&]*\s)?-p["']?([^\s"']+)`),
	regexp.MustCompile(`\b(redis-cli)\s(?:[^|;&]*\s)?-a\s+["']?([^\s"']+)`),
	regexp.MustCompile(`\b(openssl)\s[^|;]*\spass:([^\s"']+)`),
	regexp.MustCompile(`\b(echo)\s+(?:-n\s+)?["']?([^\s"']+)["']?\s*\|[^|;]*--password-stdin`),
	regexp.MustCompile(`(?i)\b(?:create|alter)\s+(user|role)\s[^;]*\b(?:password|by)\s+'([^']+)'`),
}

var (
	// secretLiteral is an entry that kubectl puts into a Secret.
	secretLiteral = regexp.MustCompile(`--from-literal[= ]["']?([\w.-]+)=["']?([^\s"']+)`)
	createsSecret = regexp.MustCompile(`\bcreate\s+secret\s`)
)

// inCommand returns the passwords that a line gives to a program that is known to take one.
func inCommand(line string) (found []Finding) {
	for _, flag := range passwordFlags {
		if match := flag.FindStringSubmatch(line); match != nil && !isPlaceholder(match[2]) {
			found = append(found, Finding{Kind: Credential, Key: match[1]})
		}
	}
	return append(found, secretLiterals(line)...)
}

// secretLiterals returns the entries that a command puts into a Secret, whatever their names are.
func secretLiterals(line string) (found []Finding) {
	if !createsSecret.MatchString(line) {
		return nil
	}
	for _, entry := range secretLiteral.FindAllStringSubmatch(line, -1) {
		if isPrivateEntry(entry[1], entry[2]) {
			found = append(found, Finding{Kind: Credential, Key: entry[1]})
		}
	}
	return found
}
