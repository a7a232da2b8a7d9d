package site

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	gateFile    = tlsDir + "/logins.json"
	maxGateSize = 16 << 20
)

// Gate is what the server checks logins against, by user.
type Gate map[string]verifier

// verifier has a fast hash. It is as private as the server's key, and a slow one would let any
// client keep the server busy.
type verifier struct {
	Salt string `json:"salt"`
	Sum  []byte `json:"sum"`
}

func newVerifier(salt, password string) verifier {
	// apt's auth.conf has no way to write a space, so the node role writes %20.
	sum := sha256.Sum256([]byte(salt + strings.ReplaceAll(password, " ", "%20")))
	return verifier{salt, sum[:]}
}

// Admits takes as long for an unknown user as for a wrong password.
func (g Gate) Admits(user, password string) bool {
	want := g[user]
	return subtle.ConstantTimeCompare(newVerifier(want.Salt, password).Sum, want.Sum) == 1
}

// Gate has the site's accounts. With an error it admits no one.
func (s *Site) Gate() (Gate, error) {
	gate, stored := Gate{}, Gate{}
	if len(s.state.Accounts) == 0 {
		return gate, nil
	}
	data, err := readRegular(s.path(gateFile), maxGateSize)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return gate, fmt.Errorf("the site's logins cannot be read: %w; `spraycan access add` writes them again", err)
	}
	for _, account := range s.state.Accounts {
		if known, ok := stored[account.Name]; ok {
			gate[account.Name] = known
		}
	}
	return gate, nil
}

func (s *Site) writeGate(gate Gate) error {
	data, err := json.Marshal(gate)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(s.path(gateFile), data, 0o640)
}
