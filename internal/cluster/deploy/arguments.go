package deploy

import (
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// The options of ansible-playbook that take a value, and those others that spraycan acts on.
const (
	lettersWithValue = "cefiltuMT"
	namesWithValue   = `--become-method --become-pass-file --become-password-file --become-user --conn-pass-file
		--connection --connection-password-file --extra-vars --forks --inventory --inventory-file --key-file --limit
		--module-path --private-key --scp-extra-args --sftp-extra-args --skip-tags --ssh-common-args --ssh-extra-args
		--start-at-task --tags --timeout --user --vault-id --vault-pass-file --vault-password-file`
	namesWithoutValue = "--ask-vault-pass --ask-vault-password --become --check --help --list-hosts --list-tags " +
		"--list-tasks --step --syntax-check --version"
)

// option is one of ansible-playbook's.
type option struct {
	// name is "-l" or "--limit", and never an abbreviation.
	name, value string
	words       []string
}

// arguments are the user's, for ansible-playbook.
type arguments []option

// parseArguments reads words as Ansible does, which takes "-vCl cp1" and "--lim=cp1" too.
func parseArguments(words []string) (arguments, error) {
	var parsed arguments
	rest := slices.Clone(words)
	for len(rest) > 0 {
		word := rest[0]
		rest = rest[1:]
		o := option{words: []string{word}}
		wantsValue := false
		switch {
		case len(word) < 2 || word[0] != '-' || word == "--":
			// Ansible would run it as a playbook, in preflight too.
			return nil, fault.Usage.Errorf("%q is no option of ansible-playbook; quote a value that has spaces, "+
				"and run another playbook with `spraycan run`", word)
		case word[1] == '-':
			name, value, hasValue := strings.Cut(word, "=")
			o.name = fullName(name)
			o.value = value
			wantsValue = !hasValue && slices.Contains(strings.Fields(namesWithValue), o.name)
		case strings.Contains(lettersWithValue, word[1:2]):
			o.name = word[:2]
			o.value = strings.TrimPrefix(word[2:], "=")
			wantsValue = len(word) == 2
		default:
			o.name = word[:2]
			o.words = []string{o.name}
			if moreLetters := word[2:]; moreLetters != "" {
				rest = slices.Insert(rest, 0, "-"+moreLetters)
			}
		}
		if wantsValue {
			if len(rest) == 0 {
				return nil, fault.Usage.Errorf("ansible-playbook's %s needs a value", word)
			}
			o.value = rest[0]
			o.words = append(o.words, o.value)
			rest = rest[1:]
		}
		parsed = append(parsed, o)
	}
	return parsed, nil
}

// fullName returns the long option that an abbreviation stands for.
func fullName(start string) string {
	// In sorted order a name comes before the longer ones that begin with it.
	for _, name := range slices.Sorted(strings.FieldsSeq(namesWithValue + " " + namesWithoutValue)) {
		if strings.HasPrefix(name, start) {
			return name
		}
	}
	return start
}

func (a arguments) values(names ...string) (values []string) {
	for _, o := range a {
		if slices.Contains(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

func (a arguments) has(names ...string) bool { return len(a.values(names...)) > 0 }

func (a arguments) words() (words []string) {
	for _, o := range a {
		words = append(words, o.words...)
	}
	return words
}

func (o option) picksTasks() bool {
	return slices.Contains([]string{"-t", "--tags", "--skip-tags", "--start-at-task", "--step"}, o.name)
}

// forAnyPlaybook keeps what says which hosts to reach and how, and drops what picks kubespray's tasks.
func (a arguments) forAnyPlaybook() []string {
	words := slices.DeleteFunc(slices.Clone(a), option.picksTasks).words()
	if os.Getenv("ANSIBLE_RUN_TAGS") != "" {
		return append(words, "--tags=all")
	}
	return words
}

// onlyList reports whether Ansible will reach no host.
func (a arguments) onlyList() bool {
	return a.has("--list-hosts", "--list-tasks", "--list-tags", "--syntax-check", "-h", "--help", "--version")
}

// changeNothing reports whether a run that succeeds has left the cluster as it was.
func (a arguments) changeNothing() bool { return a.onlyList() || a.has("-C", "--check") }

func (a arguments) limits() []string { return a.values("-l", "--limit") }

func (a arguments) skipTasks() bool {
	byVariable := os.Getenv("ANSIBLE_RUN_TAGS") != "" || os.Getenv("ANSIBLE_SKIP_TAGS") != ""
	return byVariable || slices.ContainsFunc(a, option.picksTasks)
}

// partial reports whether hosts or tasks are left out.
func (a arguments) partial() bool { return len(a.limits()) > 0 || a.skipTasks() }

// splitVault returns the options that give vault passwords, and all the others.
func (a arguments) splitVault() (vault.Options, arguments) {
	var options vault.Options
	var others arguments
	for _, o := range a {
		switch o.name {
		case "--vault-id":
			options.IDs = append(options.IDs, o.value)
		case "--vault-password-file", "--vault-pass-file":
			options.PasswordFiles = append(options.PasswordFiles, o.value)
		case "-J", "--ask-vault-pass", "--ask-vault-password":
			options.Ask = true
		default:
			others = append(others, o)
		}
	}
	return options, others
}

// takeArguments reads the environment's arguments, and the words after "--". The vault's passwords
// among them join spraycan's own, and each playbook gets them all from the keyring.
func (r *run) takeArguments(words []string) error {
	args, err := parseArguments(words)
	if err != nil {
		return err
	}
	passwords, args := args.splitVault()
	if err := r.vault.Take(passwords); err != nil {
		return err
	}
	kept, err := r.keptArguments()
	if err != nil {
		return err
	}
	passwords, kept = kept.splitVault()
	if !passwords.IsEmpty() {
		r.vault.Add(passwords)
	}
	args = slices.Concat(kept, args)
	if r.DryRun {
		args = append(args, option{words: r.vault.Words()})
	}
	r.args = args
	r.moreInventories = args.values("-i", "--inventory", "--inventory-file")
	r.extraVars, err = readExtraVars(args.values("-e", "--extra-vars"), r.vault)
	r.extraVars.lock = r.bundle.Lock
	return err
}
