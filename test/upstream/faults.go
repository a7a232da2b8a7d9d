package upstream

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Fault stands between a request and next, which would answer it properly.
type Fault func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc)

// None lets a request through.
func None(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) { next(w, r) }

// All applies several faults to each request. The first is the outermost.
func All(faults ...Fault) Fault {
	if len(faults) == 0 {
		return None
	}
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		faults[0](w, r, func(w http.ResponseWriter, r *http.Request) { All(faults[1:]...)(w, r, next) })
	}
}

// On applies faults only to the paths that contain part.
func On(part string, faults ...Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		if strings.Contains(r.URL.Path, part) {
			All(faults...)(w, r, next)
		} else {
			next(w, r)
		}
	}
}

// inTurn chooses a fault by the path, and by how often that was asked for before.
func inTurn(choose func(path string, turn int) Fault) Fault {
	var mu sync.Mutex
	turns := map[string]int{}
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		mu.Lock()
		turn := turns[r.URL.Path]
		turns[r.URL.Path]++
		mu.Unlock()
		choose(r.URL.Path, turn)(w, r, next)
	}
}

// Script gives the first requests for each path these faults, one each, and the later ones none.
func Script(faults ...Fault) Fault {
	return inTurn(func(_ string, turn int) Fault {
		if turn < len(faults) {
			return faults[turn]
		}
		return None
	})
}

// Seeded draws a fault for each request. The draws for a path follow from the seed alone, in
// whatever order the paths are asked for.
func Seeded(seed uint64, draw func(*rand.Rand) Fault) Fault {
	return inTurn(func(path string, turn int) Fault {
		return draw(rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed, path, turn)))))
	})
}

// Noise returns bytes that follow from the seed and do not compress.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// Cut breaks the connection after some bytes of the body.
func Cut(after int) Fault { return halt(after, func(*http.Request) {}) }

// Stall falls silent after some bytes of the body, until the client goes.
func Stall(after int) Fault { return halt(after, func(r *http.Request) { <-r.Context().Done() }) }

// Silence does not even send headers.
func Silence(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// HangUp closes the connection without an answer.
func HangUp(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }

func halt(after int, linger func(*http.Request)) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		next(&halting{w, after, func() { linger(r) }}, r)
	}
}

type halting struct {
	http.ResponseWriter
	left   int
	linger func()
}

func (h *halting) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *halting) Write(p []byte) (int, error) {
	n, err := h.ResponseWriter.Write(p[:min(len(p), h.left)])
	if h.left -= n; n < len(p) {
		_ = http.NewResponseController(h.ResponseWriter).Flush()
		h.linger()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// Status answers with a code, and with Retry-After unless that is empty.
func Status(code int, retryAfter string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(code)
	}
}

// Drop removes a header from the request.
func Drop(name string) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		r = r.Clone(r.Context())
		r.Header.Del(name)
		next(w, r)
	}
}

// IgnoreRange always sends the whole content.
var IgnoreRange = Drop("Range")

// Header sets a header of the response, or removes it if the value is empty.
func Header(name, value string) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		next(&relabelling{ResponseWriter: w, name: name, value: value}, r)
	}
}

type relabelling struct {
	http.ResponseWriter
	name, value string
	started     bool
}

func (l *relabelling) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func (l *relabelling) WriteHeader(code int) {
	if l.Header().Del(l.name); l.value != "" {
		l.Header().Set(l.name, l.value)
	}
	l.started = true
	l.ResponseWriter.WriteHeader(code)
}

func (l *relabelling) Write(p []byte) (int, error) {
	if !l.started {
		l.WriteHeader(http.StatusOK)
	}
	return l.ResponseWriter.Write(p)
}

// Change serves other content, with an ETag of its own.
func Change(change func([]byte) []byte) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		whole := record(next, r)
		maps.Copy(w.Header(), whole.Header())
		content := change(whole.Body.Bytes())
		file{content, Checksum(content)}.serve(w, r)
	}
}

// Dated serves the content with Last-Modified for its only validator.
func Dated(modified time.Time) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		whole := record(next, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		http.ServeContent(w, r, "", modified, bytes.NewReader(whole.Body.Bytes()))
	}
}

// Compress gzips the content, whether the client accepts that or not.
var Compress = All(Header("Content-Encoding", "gzip"), Change(Gzip))

// Gzip returns data compressed.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes all
	w.Close()
	return out.Bytes()
}

// Page answers as the portal of a hotel's network does.
func Page(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, "\n<!DOCTYPE html>\n<title>Log in</title>")
}
