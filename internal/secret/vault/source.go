package vault

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	promptWord  = "prompt"
	maxPassword = 1 << 20
	// whitespace is what Python strips from bytes.
	whitespace = " \t\n\r\v\f"
)

// source is where one password comes from.
type source struct {
	// label is the vault ID, or empty for the default one.
	label string
	// place is the path of a file or a script, or else promptWord.
	place string
	// isFile marks --vault-password-file, for which a -client script is told the default ID.
	isFile bool
}

// option returns the words that give Ansible this source.
func (s source) option() []string {
	switch {
	case s.isFile:
		return []string{"--vault-password-file", s.place}
	case s.label == "" && !strings.Contains(s.place, "@"):
		return []string{"--vault-id", s.place}
	}
	return []string{"--vault-id", s.label + "@" + s.place}
}

// read gets the password. A password file may itself be a vault, which decrypt opens.
func (s source) read(decrypt func(string) (Plaintext, error)) (*Key, error) {
	key := &Key{source: s}
	var err error
	if s.place == promptWord && !s.isFile {
		key.password, err = prompt(s.label)
	} else {
		err = key.readFile(decrypt)
	}
	if err == nil && key.password == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the vault password from %s: %w", s.place, err)
	}
	return key, nil
}

func (k *Key) readFile(decrypt func(string) (Plaintext, error)) error {
	path, err := filepath.Abs(expand(k.place))
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		k.password, err = k.runScript(path)
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxPassword)
	if err != nil {
		return err
	}
	k.password = strings.Trim(string(data), whitespace)
	k.rereadable = info.Mode().IsRegular() && !descriptorPath.MatchString(path)
	if IsEncrypted(k.password) {
		plain, err := decrypt(k.password)
		k.password = strings.Trim(plain.Text, "\r\n")
		return err
	}
	return nil
}

// fileContent returns the text of the source's file or script, or "" if it is no regular file.
func (s source) fileContent() string {
	path := expand(s.place)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || descriptorPath.MatchString(path) {
		return ""
	}
	data, _ := os.ReadFile(path) // Getting the password reports a file that cannot be read.
	return string(bytes.TrimSpace(data))
}

var (
	descriptorPath = regexp.MustCompile(`^/(dev/(fd/|stdin)|proc/)`)
	pathVariable   = regexp.MustCompile(`\$(\w+|\{\w+\})`)
)

// expand fills in ~ and variables, as Ansible does: a shell leaves the ~ in dev@~/password.
func expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = "$HOME/" + rest
	}
	return pathVariable.ReplaceAllStringFunc(path, func(variable string) string {
		return cmp.Or(os.Getenv(strings.Trim(variable, "${}")), variable)
	})
}

// runScript returns what a script prints. One whose name ends in -client is told the vault ID.
func (s source) runScript(path string) (string, error) {
	label := s.label
	if s.isFile {
		label = defaultLabel()
	}
	command := exec.Command(path)
	if label != "" && strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
		command.Args = append(command.Args, "--vault-id", label)
	}
	command.Stdin = os.Stdin
	command.Stderr = os.Stderr
	output, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return "", fmt.Errorf("the script failed with %w", err)
	}
	if err != nil {
		return "", fmt.Errorf("it is executable, but does not run: %w; if it is no script, use chmod -x",
			cmp.Or(errors.Unwrap(err), err))
	}
	return string(bytes.Trim(output, "\r\n")), nil
}

// prompt asks on the terminal. With none it reads a line of standard input, as Ansible does.
func prompt(label string) (string, error) {
	question := "Vault password: "
	if label != "" {
		question = "Vault password (" + label + "): "
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		fmt.Fprintln(os.Stderr, question)
		return readLine(os.Stdin)
	}
	defer terminal.Close()
	// In raw mode Ctrl-C is a key that ends the prompt, so the echo always comes back.
	before, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), before) }()
	answer, err := term.NewTerminal(terminal, "").ReadPassword(question)
	if errors.Is(err, io.EOF) {
		fmt.Fprint(terminal, "\r\n")
		return "", errors.New("none was typed")
	}
	return strings.Trim(answer, whitespace), err
}

// readLine reads byte by byte, and so leaves the next line to the next question.
func readLine(r io.Reader) (string, error) {
	var line []byte
	next := make([]byte, 1)
	for len(line) < maxPassword {
		_, err := io.ReadFull(r, next)
		if errors.Is(err, io.EOF) || next[0] == '\n' {
			break
		}
		if err != nil {
			return "", err
		}
		line = append(line, next[0])
	}
	return strings.Trim(string(line), whitespace), nil
}
