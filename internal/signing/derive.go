package signing

import (
	"crypto/rsa"
	"crypto/sha3"
	"io"
	"math/big"
)

const rsaExponent = 65537

// DerivePGPKey makes the key that belongs to a secret. Nodes keep trusting such a key, so the same secret
// must give the same key for ever. That rules out [rsa.GenerateKey], which ignores a given source.
func DerivePGPKey(secret []byte) (*PGPKey, error) {
	stream := sha3.NewCSHAKE256(nil, []byte("spraycan repository key"))
	_, _ = stream.Write(secret) // A hash never fails.
	p := nextPrime(stream)
	q := nextPrime(stream)
	order := new(big.Int).Mul(minusOne(p), minusOne(q))
	key := &rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: rsaExponent},
		D:         new(big.Int).ModInverse(big.NewInt(rsaExponent), order),
		Primes:    []*big.Int{p, q},
	}
	key.Precompute()
	if err := key.Validate(); err != nil {
		return nil, err
	}
	return newPGPKey(key)
}

// nextPrime returns the next prime of the stream that is fit for a key of rsaBits.
func nextPrime(stream io.Reader) *big.Int {
	candidate := make([]byte, rsaBits/2/8)
	for {
		_, _ = stream.Read(candidate) // It has no end.
		candidate[0] |= 0b1100_0000   // so that the product has all its bits
		candidate[len(candidate)-1] |= 1
		p := new(big.Int).SetBytes(candidate)
		fitsExponent := new(big.Int).Mod(minusOne(p), big.NewInt(rsaExponent)).Sign() != 0
		if fitsExponent && p.ProbablyPrime(4) {
			return p
		}
	}
}

func minusOne(n *big.Int) *big.Int { return new(big.Int).Sub(n, big.NewInt(1)) }
