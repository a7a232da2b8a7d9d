package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
)

// Document returns content of at most limit bytes, and its header. It skips the cache.
func (r Request) Document(ctx context.Context, limit int64) ([]byte, http.Header, error) {
	var content memory
	t := transfer{Request: r, sink: &content, limit: limit + 1, begin: func(*http.Response) error { return nil }}
	if err := t.run(ctx); err != nil {
		return nil, nil, err
	}
	if content.Size() > limit {
		return nil, nil, errors.New("larger than the limit of " + text.Size(limit))
	}
	if isGzipEncoded(t.header) {
		if decoder, err := gzip.NewReader(bytes.NewReader(content.Bytes())); err == nil {
			data, err := text.ReadAll(decoder, limit)
			return data, t.header, err
		}
	}
	return content.Bytes(), t.header, nil
}

// memory is a sink that keeps the content in memory.
type memory struct {
	bytes.Buffer
	version string
}

func (m *memory) Size() int64     { return int64(m.Len()) }
func (m *memory) Version() string { return m.version }

func (m *memory) Restart(version string) error {
	m.Reset()
	m.version = version
	return nil
}

// stream returns the first response, with a body that goes on over later ones.
func (r Request) stream(ctx context.Context) (*http.Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	out := &relay{out: writer, sent: store.NewDigester()}
	// The result is the first of these: a response, or the failure to get one.
	type result struct {
		response *http.Response
		err      error
	}
	results := make(chan result, 1)
	offer := func(next result) {
		select {
		case results <- next:
		default:
		}
	}
	t := transfer{Request: r, sink: out, begin: func(response *http.Response) error {
		first := *response
		first.Body = streamBody{reader, cancel}
		offer(result{response: &first})
		return nil
	}}
	go func() {
		defer cancel()
		err := t.run(ctx)
		if err == nil && out.again != nil {
			err = errChanged
		}
		writer.CloseWithError(err)
		offer(result{err: err})
	}()
	first := <-results
	return first.response, first.err
}

type streamBody struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (s streamBody) Close() error {
	s.cancel()
	return s.PipeReader.Close()
}

var errChanged = errors.New("the content changed during the download; run this again")

// relay is a sink that cannot take back what it has passed on. When the content comes again, it
// goes on only if that starts with the same bytes.
type relay struct {
	out     io.Writer
	sent    *store.Digester
	again   *store.Digester // set until the content has caught up
	version string
}

func (r *relay) Version() string { return r.version }

func (r *relay) Size() int64 {
	if r.again != nil {
		return r.again.Blob().Size
	}
	return r.sent.Blob().Size
}

func (r *relay) Restart(version string) error {
	r.version = version
	if r.sent.Blob().Size > 0 {
		r.again = store.NewDigester()
	}
	return nil
}

func (r *relay) Write(p []byte) (int, error) {
	var known int
	if r.again != nil {
		sent := r.sent.Blob()
		repeated := min(int64(len(p)), sent.Size-r.Size())
		known, _ = r.again.Write(p[:repeated])
		if r.Size() < sent.Size {
			return known, nil
		}
		if r.again.Blob() != sent {
			return 0, errChanged
		}
		r.again = nil
	}
	n, err := io.MultiWriter(r.out, r.sent).Write(p[known:])
	return known + n, err
}
