package signing

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/fault"
)

// PassphraseVariable is an environment variable that stands in for the terminal.
type PassphraseVariable string

// Current opens a key, and protects one that is being made. Next replaces a key's passphrase.
const (
	Current PassphraseVariable = "SPRAYCAN_PASSPHRASE"
	Next    PassphraseVariable = "SPRAYCAN_NEW_PASSPHRASE"
)

// The environment and the terminal belong to the process, and so does what came from them.
var (
	mu       sync.Mutex
	withheld = map[PassphraseVariable]string{}
	// opened has each file's passphrase, so that one command asks once.
	opened = map[string]string{}
)

// WithholdPassphrase takes the variables out of the environment, so that no child process inherits them.
func WithholdPassphrase() {
	mu.Lock()
	defer mu.Unlock()
	for _, v := range []PassphraseVariable{Current, Next} {
		withheld[v] = os.Getenv(string(v))
		os.Unsetenv(string(v))
	}
}

// value returns the variable's passphrase, without the line end that it keeps when it comes from a file.
func (v PassphraseVariable) value() string {
	mu.Lock()
	defer mu.Unlock()
	return strings.TrimRight(cmp.Or(os.Getenv(string(v)), withheld[v]), "\r\n")
}

// IsSet reports whether the variable is set and not empty.
func (v PassphraseVariable) IsSet() bool { return v.value() != "" }

// Choose returns a new passphrase: the variable's, or else one that is typed twice.
func (v PassphraseVariable) Choose() (string, error) {
	if v.IsSet() {
		return v.value(), nil
	}
	typed, err := ask(v, "New passphrase: ", "The same again: ")
	if err != nil {
		return "", fault.Usage.Errorf("a new passphrase is needed, and %w", err)
	}
	if typed[0] != typed[1] {
		return "", fault.Usage.Errorf("the two passphrases differ, and nothing was written")
	}
	return typed[0], nil
}

// passphraseOf returns the passphrase of a key's file: the variable's, the one that opened it before, or a typed one.
func passphraseOf(name string) (string, error) {
	mu.Lock()
	known := opened[name]
	mu.Unlock()
	if phrase := cmp.Or(Current.value(), known); phrase != "" {
		return phrase, nil
	}
	typed, err := ask(Current, "Passphrase of "+name+": ")
	if err != nil {
		return "", fmt.Errorf("%s has a passphrase, and %w", name, err)
	}
	return typed[0], nil
}

func remember(name, phrase string) {
	mu.Lock()
	defer mu.Unlock()
	opened[name] = phrase
}

// passphraseOrigin says, for a message, where a passphrase came from.
func passphraseOrigin() string {
	if Current.IsSet() {
		return "in $" + string(Current)
	}
	return "that you typed"
}

// ask reads an answer to each prompt from the terminal.
// It uses raw mode, where Ctrl-C is a key that ends the prompt and the echo always comes back.
func ask(instead PassphraseVariable, prompts ...string) (answers []string, err error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, fmt.Errorf("there is no terminal to ask on; set $%s", instead)
	}
	defer func() { _ = term.Restore(fd, before) }()
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	for _, prompt := range prompts {
		answer, err := terminal.ReadPassword(prompt)
		if err != nil {
			fmt.Fprint(os.Stderr, "\r\n")
		}
		if answer == "" {
			return nil, errors.New("none was typed")
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
