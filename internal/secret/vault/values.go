package vault

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	// mask stands in a message or a log for a decrypted value.
	mask = "[vaulted]"
	// A shorter value than minMasked is in every other line by chance.
	minMasked = 4
	// A shorter value than minMaskedInWord is masked only where it is a whole word.
	minMaskedInWord = 12
)

// Remember notes a value that came from a vault, so that it is never written in plain.
func (k *Keyring) Remember(value string, key *Key) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.values == nil {
		k.values = map[string]*Key{}
	}
	if k.values[value] == nil {
		k.values[value] = key
		k.masked = nil
	}
}

// Expect notes an inline vault that Ansible may decrypt and print, though spraycan has no need of it.
func (k *Keyring) Expect(ciphertext string) {
	if k == nil {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.pending == nil {
		k.pending = map[string]bool{}
	}
	k.pending[ciphertext] = true
}

// OpenValue decrypts an inline value, and remembers it.
func (k *Keyring) OpenValue(ciphertext string) (string, error) {
	plain, err := k.Open(ciphertext)
	if err == nil {
		k.Remember(plain.Text, plain.Key)
	}
	return plain.Text, err
}

// Values returns each value that was decrypted so far, with its key.
func (k *Keyring) Values() map[string]*Key {
	if k == nil {
		return nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return maps.Clone(k.values)
}

// Publish notes the name of an artifact. The lock shows it, so it is never masked, whatever it follows from.
func (k *Keyring) Publish(name string) {
	if k == nil {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if name != "" && !slices.Contains(k.public, name) {
		k.public = append(k.public, name)
	}
}

// Mask returns text with a mark in place of each value that was decrypted so far.
func (k *Keyring) Mask(text string) string {
	if k == nil {
		return text
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.masked == nil {
		k.masked = textsToMask(k.values)
	}
	return k.maskAround(text, k.public)
}

// maskAround masks what lies between the public names.
func (k *Keyring) maskAround(text string, public []string) string {
	at := slices.IndexFunc(public, func(name string) bool { return strings.Contains(text, name) })
	if at >= 0 {
		parts := strings.Split(text, public[at])
		for i, part := range parts {
			parts[i] = k.maskAround(part, public[at+1:])
		}
		return strings.Join(parts, public[at])
	}
	for _, value := range k.masked {
		if strings.Contains(text, value) {
			text = maskValue(text, value)
		}
	}
	return text
}

// textsToMask returns each line of the values, also as JSON spells it, longest first.
func textsToMask(values map[string]*Key) []string {
	texts := []string{}
	for value := range values {
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= minMasked && strings.ContainsFunc(line, isWordRune) {
				texts = append(texts, line, asInJSON(line))
			}
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

// openExpected has the inline values masked too that only Ansible reads.
func (k *Keyring) openExpected() {
	k.mutex.Lock()
	pending := k.pending
	k.pending = nil
	k.mutex.Unlock()
	for ciphertext := range pending {
		_, _ = k.OpenValue(ciphertext) // What these passwords do not open, Ansible cannot print.
	}
}

func asInJSON(s string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

func maskValue(text, value string) string {
	parts := strings.Split(text, value)
	var masked strings.Builder
	masked.WriteString(parts[0])
	for i, after := range parts[1:] {
		before := parts[i]
		joined := before != "" && isWordRune(rune(before[len(before)-1])) || after != "" && isWordRune(rune(after[0]))
		if joined && len(value) < minMaskedInWord {
			masked.WriteString(value)
		} else {
			masked.WriteString(mask)
		}
		masked.WriteString(after)
	}
	return masked.String()
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// MaskError returns err with the decrypted values masked in its message.
func (k *Keyring) MaskError(err error) error {
	if err == nil {
		return nil
	}
	message := k.Mask(err.Error())
	if message == err.Error() {
		return err
	}
	return &maskedError{message: message, cause: err}
}

type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string { return e.message }
func (e *maskedError) Unwrap() error { return e.cause }
