package vault

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// Ansible's variables that name passwords.
const (
	passwordFileVariable = "ANSIBLE_VAULT_PASSWORD_FILE"
	identityListVariable = "ANSIBLE_VAULT_IDENTITY_LIST"
	askVariable          = "ANSIBLE_ASK_VAULT_PASS"
)

// HowToGive ends a message that asks for the password.
const HowToGive = "give its password with --vault-password-file, --vault-id or --ask-vault-pass"

// ErrNoPassword is the cause when something is encrypted, and the command has no password at all.
var ErrNoPassword = errors.New("it is encrypted with ansible-vault; " + HowToGive)

// ErrWrongPassword is the cause when there are passwords, and none fits.
var ErrWrongPassword = errors.New("the vault password is wrong: none of those given decrypts it")

// Options are Ansible's command-line options for passwords.
type Options struct {
	// IDs read [LABEL@]SOURCE, where the source is a file, a script or the word prompt.
	IDs           []string
	PasswordFiles []string
	Ask           bool
}

// IsEmpty reports whether the options name no password.
func (o Options) IsEmpty() bool { return len(o.IDs) == 0 && len(o.PasswordFiles) == 0 && !o.Ask }

// FromEnvironment returns the options that Ansible's variables give.
func FromEnvironment() Options { return FromVariables(os.Getenv) }

// FromVariables is [FromEnvironment] for other values of those variables.
func FromVariables(getenv func(string) string) Options {
	var o Options
	for id := range strings.SplitSeq(getenv(identityListVariable), ",") {
		id = strings.Trim(id, ` "'`)
		if id != "" {
			o.IDs = append(o.IDs, id)
		}
	}
	if file := getenv(passwordFileVariable); file != "" {
		o.PasswordFiles = []string{file}
	}
	ask := strings.ToLower(strings.TrimSpace(getenv(askVariable)))
	o.Ask = slices.Contains([]string{"1", "y", "yes", "on", "t", "true"}, ask)
	return o
}

func (o Options) sources() []source {
	var sources []source
	for _, id := range o.IDs {
		label, place, labelled := strings.Cut(id, "@")
		if labelled {
			sources = append(sources, source{label: label, place: place})
		} else {
			sources = append(sources, source{place: id})
		}
	}
	for _, file := range o.PasswordFiles {
		sources = append(sources, source{place: file, isFile: true})
	}
	if o.Ask {
		sources = append(sources, source{place: promptWord})
	}
	return sources
}

func defaultLabel() string { return cmp.Or(os.Getenv("ANSIBLE_VAULT_IDENTITY"), "default") }

// Keyring holds the vault passwords of one command. It gets each once, when it is first needed.
// A nil *Keyring has none.
type Keyring struct {
	mutex   sync.Mutex
	sources []source
	// tried counts the sources that have given a key or a failure.
	tried    int
	keys     []*Key
	failures []error
	// opened has each vault that was decrypted, as a command reads an inventory many times.
	opened map[string]Plaintext
	// values has the key of each decrypted value, and pending the inline vaults that nothing has read.
	values  map[string]*Key
	pending map[string]bool
	// masked is made from values when it is needed, and public has the names that are never masked.
	masked, public []string
}

// Plaintext is the content of a vault, and the key that opened it.
type Plaintext struct {
	Text string
	Key  *Key
}

// Add notes further places to get passwords from.
func (k *Keyring) Add(options Options) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, s := range options.sources() {
		if !slices.Contains(k.sources, s) {
			k.sources = append(k.sources, s)
		}
	}
}

// Take adds options that the user typed, and gets their passwords now, before any work starts.
func (k *Keyring) Take(options Options) error {
	if options.IsEmpty() {
		return nil
	}
	k.Add(options)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.load()
}

// load gets the passwords of new sources. As in Ansible, one that fails is passed over if another gives one.
func (k *Keyring) load() error {
	for _, s := range k.sources[k.tried:] {
		key, err := s.read(k.decrypt)
		if err != nil {
			k.failures = append(k.failures, err)
		} else {
			k.keys = append(k.keys, key)
		}
	}
	k.tried = len(k.sources)
	if len(k.keys) > 0 {
		return nil
	}
	return fault.Usage.Wrap(errors.Join(k.failures...))
}

// Open decrypts a file's content or an inline value. With no password at all it returns [ErrNoPassword].
func (k *Keyring) Open(ciphertext string) (Plaintext, error) {
	if k == nil {
		return Plaintext{}, ErrNoPassword
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err := k.load(); err != nil {
		return Plaintext{}, err
	}
	return k.decrypt(ciphertext)
}

func (k *Keyring) decrypt(ciphertext string) (Plaintext, error) {
	if len(k.keys) == 0 {
		return Plaintext{}, ErrNoPassword
	}
	if known, ok := k.opened[ciphertext]; ok {
		return known, nil
	}
	e, err := parseEnvelope(ciphertext)
	if err != nil {
		return Plaintext{}, err
	}
	label := cmp.Or(e.label, defaultLabel())
	// Ansible takes any text in this variable for on, also "false".
	mustMatch := os.Getenv("ANSIBLE_VAULT_ID_MATCH") != ""
	for _, key := range k.keys {
		if mustMatch && cmp.Or(key.label, defaultLabel()) != label {
			continue
		}
		plain, ok, err := key.decrypt(e)
		if err != nil {
			return Plaintext{}, err
		}
		if ok {
			if k.opened == nil {
				k.opened = map[string]Plaintext{}
			}
			k.opened[ciphertext] = Plaintext{Text: plain, Key: key}
			return k.opened[ciphertext], nil
		}
	}
	return Plaintext{}, errors.Join(append([]error{wrongPassword(label, mustMatch)}, k.failures...)...)
}

func wrongPassword(label string, mustMatch bool) error {
	switch {
	case mustMatch:
		return fmt.Errorf("%w; ANSIBLE_VAULT_ID_MATCH is set, so give it with --vault-id %s@FILE",
			ErrWrongPassword, text.Printable(label))
	case label != defaultLabel():
		return fmt.Errorf("%w; give the password of the vault ID %s", ErrWrongPassword, text.Printable(label))
	}
	return fmt.Errorf("%w; give the password that it was encrypted with", ErrWrongPassword)
}

// KnownPasswords returns the passwords that were read so far, and the content of each file or script
// that is named for one. It runs no script, and asks nothing.
func (k *Keyring) KnownPasswords() []string {
	if k == nil {
		return nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	var passwords []string
	for _, key := range k.keys {
		passwords = append(passwords, strings.TrimSpace(key.password))
	}
	for _, s := range k.sources {
		passwords = append(passwords, s.fileContent())
	}
	return slices.DeleteFunc(passwords, func(password string) bool { return password == "" })
}
