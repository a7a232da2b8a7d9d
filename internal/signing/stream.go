package signing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	maxKeysSize      = 1 << 20
	privateKeyPrefix = "AGE-SECRET-KEY-"
	// passphraseStanza is the type of recipient that a file with a passphrase has.
	passphraseStanza = "scrypt"
)

// Recipients are those who can open an age file.
type Recipients []age.Recipient

// ChooseRecipients reads age's public keys, each given itself or in a file. With none, it gets a passphrase.
func ChooseRecipients(given []string) (Recipients, error) {
	if len(given) == 0 {
		return choosePassphrase()
	}
	var all Recipients
	for _, entry := range given {
		recipients, err := readRecipients(entry)
		if err != nil {
			return nil, fault.Usage.Errorf("--recipient: %w; "+
				"give a public key of age-keygen (age1…), or a file of them", err)
		}
		all = append(all, recipients...)
	}
	return all, nil
}

func choosePassphrase() (Recipients, error) {
	phrase, err := Current.Choose()
	if err != nil {
		return nil, fmt.Errorf("%w, or name a --recipient", err)
	}
	recipient, err := age.NewScryptRecipient(phrase)
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(workFactor)
	return Recipients{recipient}, nil
}

func readRecipients(entry string) (Recipients, error) {
	keys := []byte(entry)
	switch {
	case strings.Contains(entry, privateKeyPrefix):
		return nil, errors.New("that is a private key")
	case strings.HasPrefix(entry, "ssh-") && strings.Contains(entry, " "):
		return nil, errors.New("that is a key of SSH")
	case !strings.HasPrefix(entry, "age1") || strings.ContainsAny(entry, "./"):
		var err error
		keys, err = text.ReadFile(entry, maxKeysSize)
		if err != nil {
			return nil, err
		}
	}
	return age.ParseRecipients(trimmedLines(keys))
}

// trimmedLines drops the spaces around each line, which age takes for a part of the key.
func trimmedLines(data []byte) io.Reader {
	var trimmed bytes.Buffer
	for line := range bytes.Lines(data) {
		trimmed.Write(bytes.TrimSpace(line))
		trimmed.WriteByte('\n')
	}
	return &trimmed
}

// Encrypt returns a writer of an age file, which is whole only once that is closed.
func (r Recipients) Encrypt(w io.Writer) (io.WriteCloser, error) {
	defer debug.FreeOSMemory() // scrypt's table
	return age.Encrypt(w, r...)
}

// IsEncrypted reports whether r begins as a binary age file does. It consumes nothing.
func IsEncrypted(r *bufio.Reader) bool {
	start, _ := r.Peek(len(binaryHeader))
	return string(start) == binaryHeader
}

// Decrypt returns the content of the age file called name. It tries the private keys in some files, and
// gets a passphrase only if the file has one. Damage shows as an error while reading, at the latest at the end.
func Decrypt(name string, r io.Reader, keyFiles []string) (io.Reader, error) {
	asker := &passphraseAsker{name: name}
	identities, err := readIdentities(keyFiles)
	if err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory() // scrypt's table
	content, err := age.Decrypt(r, append(identities, asker)...)
	noMatch, isNoMatch := errors.AsType[*age.NoIdentityMatchError](err)
	switch {
	case err == nil:
		return content, nil
	case asker.err != nil:
		return nil, fault.Usage.Wrap(asker.err)
	case !isNoMatch:
		return nil, fault.Mismatch.Errorf("%s is cut or damaged: %w", name, err)
	case slices.Contains(noMatch.StanzaTypes, passphraseStanza):
		return nil, fault.Usage.Errorf("the passphrase %s does not open %s", passphraseOrigin(), name)
	case len(keyFiles) == 0:
		return nil, fault.Usage.Errorf("%s is encrypted to a recipient; name its private key with --identity", name)
	}
	return nil, fault.Usage.Errorf("no key in %s opens %s", strings.Join(keyFiles, ", "), name)
}

// readIdentities reads files of private keys, each of which may have a passphrase.
func readIdentities(paths []string) (all []age.Identity, err error) {
	for _, path := range paths {
		identities, err := readIdentityFile(path)
		if err != nil {
			return nil, fault.Usage.Errorf("--identity: %w; name the file that age-keygen wrote", err)
		}
		all = append(all, identities...)
	}
	return all, nil
}

func readIdentityFile(path string) ([]age.Identity, error) {
	if strings.Contains(path, privateKeyPrefix) {
		return nil, errors.New("that is a private key, and not a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxKeysSize)
	if err != nil {
		return nil, err
	}
	keys, err := Unseal(path, data)
	if err != nil {
		return nil, err
	}
	return age.ParseIdentities(trimmedLines(keys))
}

// passphraseAsker is an identity that gets the passphrase when it meets a file that has one.
type passphraseAsker struct {
	name string
	// err is why there is no passphrase.
	err error
}

func (p *passphraseAsker) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if !slices.ContainsFunc(stanzas, func(s *age.Stanza) bool { return s.Type == passphraseStanza }) {
		return nil, age.ErrIncorrectIdentity
	}
	phrase, err := passphraseOf(p.name)
	if err != nil {
		p.err = err
		return nil, err
	}
	identity, err := age.NewScryptIdentity(phrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	return identity.Unwrap(stanzas)
}
