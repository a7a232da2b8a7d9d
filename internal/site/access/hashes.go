package access

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

const maxHashesSize = 16 << 20

// Hashes are what the server checks logins against, by user.
type Hashes map[string]passwordHash

// passwordHash is a fast hash. It is as private as the server's key, and a slow one would let any
// client keep the server busy.
type passwordHash struct {
	Salt string `json:"salt"`
	Sum  []byte `json:"sum"`
}

func hashPassword(salt, password string) passwordHash {
	// apt's auth.conf has no way to write a space, so the node role writes %20.
	sum := sha256.Sum256([]byte(salt + strings.ReplaceAll(password, " ", "%20")))
	return passwordHash{Salt: salt, Sum: sum[:]}
}

// Accept reports whether a login is right. It takes as long for an unknown user as for a wrong password.
func (h Hashes) Accept(user, password string) bool {
	want := h[user]
	return subtle.ConstantTimeCompare(hashPassword(want.Salt, password).Sum, want.Sum) == 1
}

// ReadHashes returns the hashes of the accounts. With an error, the result accepts no one.
func (f Files) ReadHashes(accounts Accounts) (Hashes, error) {
	hashes := Hashes{}
	if len(accounts) == 0 {
		return hashes, nil
	}
	var stored Hashes
	data, err := fileio.ReadRegular(f.HashesFile, maxHashesSize)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return hashes, fmt.Errorf("the site's logins cannot be read: %w; `spraycan access add` writes them again", err)
	}
	for _, account := range accounts {
		if known, ok := stored[account.Name]; ok {
			hashes[account.Name] = known
		}
	}
	return hashes, nil
}

// WriteHashes writes the hashes of these accounts and no others. It makes any that the file lacks from
// the password, so it also repairs the file.
func (f Files) WriteHashes(accounts Accounts) error {
	hashes, _ := f.ReadHashes(accounts)
	for _, account := range accounts {
		if _, known := hashes[account.Name]; known {
			continue
		}
		if login, err := f.Login(account.Name); err == nil {
			hashes[account.Name] = hashPassword(rand.Text(), login.Password)
		}
	}
	return f.save(hashes)
}

func (f Files) save(hashes Hashes) error {
	data, err := json.Marshal(hashes)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(f.HashesFile, data, 0o640)
}
