// Package gzips has the programs and libraries that write the gzip of image layers and tarballs.
package gzips

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"

	"github.com/klauspost/pgzip"
)

// Producer writes gzip at the levels 1 to 9.
type Producer struct {
	Name string
	// Program is what it needs on PATH, if anything.
	Program  string
	Compress func(w io.Writer, r io.Reader, level int) error
}

// The producers.
var (
	Go    = Producer{"Go", "", library(gzip.NewWriterLevel)}
	Pgzip = Producer{"pgzip", "", library(pgzip.NewWriterLevel)}
	GNU   = Producer{"GNU gzip", "gzip", program("gzip", "--no-name")}
	Zlib  = Producer{"zlib", "python3", program("python3", "-IS", "-c", zlibScript)}
	Pigz  = Producer{"pigz", "pigz", program("pigz", "--no-name")}

	All = []Producer{Go, Pgzip, GNU, Zlib, Pigz}
)

const zlibScript = `import sys, zlib
z = zlib.compressobj(-int(sys.argv[1]), wbits=31)
while data := sys.stdin.buffer.read(1 << 20):
    sys.stdout.buffer.write(z.compress(data))
sys.stdout.buffer.write(z.flush())`

func library[W io.WriteCloser](newWriter func(io.Writer, int) (W, error)) func(io.Writer, io.Reader, int) error {
	return func(w io.Writer, r io.Reader, level int) error {
		compressor, err := newWriter(w, level)
		if err != nil {
			return err
		}
		_, err = io.Copy(compressor, r)
		return errors.Join(err, compressor.Close())
	}
}

func program(name string, args ...string) func(io.Writer, io.Reader, int) error {
	return func(w io.Writer, r io.Reader, level int) error {
		command := exec.Command(name, args...)
		command.Args = append(command.Args, fmt.Sprint(-level))
		command.Stdin = r
		command.Stdout = w
		command.Stderr = os.Stderr
		return command.Run()
	}
}

// Text returns bytes that follow from seed, and that compress to about half, with matches of every kind.
func Text(seed uint64, size int) []byte {
	random := rand.NewPCG(seed, 0)
	below := func(n int) int { return int(random.Uint64() % uint64(n)) }
	var text []byte
	for len(text) < size {
		for range 1 + below(6) {
			text = append(text, byte('0'+below(64)))
		}
		from := len(text) - 1 - below(min(len(text), 1<<(4+below(12))))
		length := 3 + below(10)
		if below(200) == 0 {
			length = 300
		}
		for i := range length {
			text = append(text, text[from+i])
		}
	}
	return text[:size]
}
