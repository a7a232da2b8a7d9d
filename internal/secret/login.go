package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

const maxLoginSize = 8 << 10

// Login is a user and a password. It prints as the user alone.
type Login struct{ User, Password string }

func (l Login) String() string { return l.User }

// Line is the content of a login's file.
func (l Login) Line() []byte { return []byte(l.User + ":" + l.Password + "\n") }

// LoadLogin reads a file that holds a [Login.Line].
func LoadLogin(path string) (Login, error) {
	data, err := text.ReadFile(path, 2*maxLoginSize)
	if err != nil {
		return Login{}, err
	}
	return ParseLogin(path, data)
}

// ParseLogin reads a [Login.Line], which came from the file at path.
func ParseLogin(path string, data []byte) (Login, error) {
	user, password, ok := strings.Cut(strings.TrimSuffix(string(data), "\n"), ":")
	if !ok {
		return Login{}, fmt.Errorf("%s holds no USER:PASSWORD", path)
	}
	return Login{user, password}, nil
}

var (
	userName = regexp.MustCompile(`^[\w$][\w.@$+\\-]{0,127}$`)
	// Before 2.19, Ansible makes a list, a dict or a boolean of a string that reads as one.
	pythonLiteral = regexp.MustCompile(`^(\[|\{($|[^{%])|(True|False)$)`)
)

// Check refuses what some client would change on the way. No error quotes the password.
func (l Login) Check() error {
	var cause string
	switch {
	case !userName.MatchString(l.User):
		return fault.Usage.Errorf(`a user's name has up to 128 letters, digits and any of _.@$+\-, ` +
			"and no password goes with it; give that in a file")
	case l.Password == "":
		cause = "is empty"
	case !utf8.ValidString(l.Password) || strings.ContainsFunc(l.Password, unicode.IsControl):
		cause = "is not one line of UTF-8 text"
	case strings.TrimSpace(l.Password) != l.Password:
		cause = "begins or ends with a space, which clients drop"
	case pythonLiteral.MatchString(l.Password):
		cause = `begins with "[" or one "{", or is True or False, which Ansible does not keep as text`
	default:
		return nil
	}
	return fault.Usage.Errorf("the password of %s %s; choose another", l.User, cause)
}

// ReadPassword reads the one line of a file, or of stdin for "-".
func ReadPassword(path string, stdin io.Reader) (string, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			// The path is left out, as it may be the password itself.
			return "", fault.Usage.Errorf("the password's file cannot be opened: %w; "+
				"name a file that holds the password, or - for standard input", errors.Unwrap(err))
		}
		defer file.Close()
		stdin = file
	}
	data, err := text.Read(stdin, maxLoginSize)
	if err != nil {
		return "", fault.Usage.Errorf("reading the password: %w", err)
	}
	return strings.Trim(string(data), "\n"), nil
}
