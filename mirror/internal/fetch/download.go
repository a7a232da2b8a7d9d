package fetch

import (
	"cmp"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

const (
	// maxRounds bounds how often a download whose pieces do not add up to its checksum starts over.
	maxRounds = 3
	// excess is how far a download may run past its size, so that a web page can be told as such.
	excess = 1 << 20
)

// Want says what a download should be.
type Want struct {
	// Label names it to the user.
	Label string
	// Checksum is "sha256:…", "sha512:…" or empty.
	Checksum string
	// Size is known if it is positive.
	Size int64
	// URL is upstream's own. Its name tells what format a download without a checksum should have.
	URL string
	// CallerVerifies is set if the caller has a checksum of another algorithm.
	CallerVerifies bool
}

// ChecksumError says that upstream served other bytes than were expected.
type ChecksumError struct{ Want, Got string }

func (e *ChecksumError) Error() string {
	return fmt.Sprintf("checksum mismatch: expected %s, got %s", e.Want, e.Got)
}

// Unwrap gives the error its exit code.
func (e *ChecksumError) Unwrap() error { return fault.Mismatch }

// OfferAccept adds to a *ChecksumError the line with which a spec takes the new bytes of ref.
func OfferAccept(err error, ref string) error {
	if mismatch, ok := errors.AsType[*ChecksumError](err); ok {
		return fmt.Errorf("%w; if you trust the new bytes, add to the spec:\n"+
			"  accept: [{ref: %q, checksum: %q, reason: …}]", err, ref, mismatch.Got)
	}
	return err
}

// Save brings a download into the cache, unless that has its checksum. It goes on from what an
// earlier run got. Content with another checksum is a *ChecksumError, and is kept all the same,
// so that accepting it takes no second download.
func (c *Client) Save(ctx context.Context, request Request, want Want) (manifests.Blob, error) {
	if blob, ok := c.cached(want.Checksum); ok {
		return blob, nil
	}
	key := cmp.Or(want.Checksum, request.URL)
	partial, err := c.Cache.Resume(ctx, key, func() { c.Log.Printf("waiting for another download of %s", want.Label) })
	if err != nil {
		return manifests.Blob{}, err
	}
	defer partial.Close()
	// Another build may have finished it meanwhile.
	if blob, ok := c.cached(want.Checksum); ok {
		return blob, partial.Restart("")
	}
	if partial.Size() > 0 {
		c.Log.Printf("resuming %s after %s", want.Label, text.Size(partial.Size()))
	}
	d := &download{client: c, want: want, key: key, partial: partial}
	d.transfer = transfer{Request: request, sink: partial, checked: want.Checksum != ""}
	d.transfer.begin = func(response *http.Response) error { return d.begin(ctx, response) }
	if want.Size > 0 {
		d.transfer.limit = want.Size + excess
	}
	var blob manifests.Blob
	if want.Checksum == "" {
		blob, err = d.runIfChanged(ctx)
	} else {
		blob, err = d.run(ctx)
	}
	if d.bar != nil {
		d.bar.End(err)
	}
	return blob, err
}

func (c *Client) cached(checksum string) (manifests.Blob, bool) {
	if isSHA512(checksum) {
		return c.Cache.Recall(checksum)
	}
	return c.Cache.Find(checksum)
}

func isSHA512(checksum string) bool { return strings.HasPrefix(checksum, "sha512:") }

// download is one call of Save.
type download struct {
	client   *Client
	want     Want
	key      string
	partial  *store.Partial
	transfer transfer
	bar      *ui.Transfer
	// noLength is set if only the end of the connection marked the end of the content.
	noLength bool
	// maybeCut is set if neither a checksum nor the format makes up for that.
	maybeCut bool
}

func (d *download) begin(ctx context.Context, response *http.Response) error {
	if d.bar == nil {
		d.bar = d.client.Log.StartDownload(ctx, d.want.Label, response.ContentLength)
	}
	d.noLength = response.ContentLength < 0 && response.ProtoMajor == 1 && response.TransferEncoding == nil
	body := io.TeeReader(response.Body, d.bar)
	// A portal's login page must not cost the bytes so far.
	startsOver := response.StatusCode == http.StatusOK && d.partial.Size() > 0
	if startsOver && !isPage(response.Header, head(d.partial.Content())) {
		start := head(body)
		if isPage(response.Header, start) {
			return errPage
		}
		body = io.MultiReader(strings.NewReader(start), body)
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return nil
}

// runIfChanged spares a file without a checksum its second download, after a run that got it but
// could not write its lock. A date would not do, as an older file may have taken its place.
func (d *download) runIfChanged(ctx context.Context) (manifests.Blob, error) {
	key := "download " + d.key
	earlier, version := d.client.Cache.RecallVersion(key)
	if version != "" && d.isStillGood(ctx, earlier) {
		d.transfer.known = version
	}
	blob, err := d.run(ctx)
	if errors.Is(err, errUnchanged) {
		return earlier, d.partial.Restart("")
	}
	if err == nil && d.maybeCut {
		d.client.Gaps.Add(gaps.NoLength.About(d.want.Label))
		return blob, nil
	}
	if etag := d.transfer.header.Get("ETag"); err == nil && etag != "" && etag == versionOf(d.transfer.header) {
		err = d.client.Cache.RememberVersion(key, blob, etag)
	}
	return blob, err
}

// isStillGood checks a cached answer, and removes a bad one. An older spraycan kept whatever it got.
func (d *download) isStillGood(ctx context.Context, earlier manifests.Blob) bool {
	err := d.client.CheckCached(ctx, d.want.URL, earlier)
	if errors.Is(err, filetype.ErrBroken) {
		_ = d.client.Cache.Remove(earlier.Digest) // If it stays, nothing uses it.
	}
	return err == nil
}

func (d *download) run(ctx context.Context) (manifests.Blob, error) {
	var previous manifests.Blob
	for round := 1; round <= maxRounds; round++ {
		if err := d.transfer.run(ctx); err != nil {
			return manifests.Blob{}, err
		}
		// Wrong bytes are upstream's own if they came in one piece, or twice. Else they may be a mix.
		arrived := d.partial.Blob()
		blob, err := d.verifyAndStore(ctx, !d.transfer.joined || arrived == previous)
		if !errors.Is(err, errMixed) {
			return blob, err
		}
		previous = arrived
	}
	return manifests.Blob{}, fault.Mismatch.Wrap(errMixed)
}

var errMixed = errors.New("its pieces do not add up to its checksum; " +
	"the content may be changing, so run this again later")

// verifyAndStore moves what has arrived into the cache, or drops it.
// Certain says that wrong bytes are upstream's own.
func (d *download) verifyAndStore(ctx context.Context, certain bool) (manifests.Blob, error) {
	content := d.partial
	got, err := d.checksumOf(content)
	if err == nil && got != d.want.Checksum && d.transfer.isWrapped(content) {
		var decoded *store.Partial
		decoded, err = d.client.Cache.Resume(ctx, "decoded "+d.key, func() {})
		if err != nil {
			return manifests.Blob{}, err
		}
		defer decoded.Close()
		if err := errors.Join(unwrap(decoded, content), content.Restart("")); err != nil {
			return manifests.Blob{}, errors.Join(err, decoded.Restart(""))
		}
		content = decoded
		got, err = d.checksumOf(content)
	}
	if err != nil {
		return manifests.Blob{}, err
	}
	if err := d.reject(ctx, content, got, certain); err != nil {
		return manifests.Blob{}, cmp.Or(content.Restart(""), err)
	}
	blob, err := content.Commit()
	if err == nil && isSHA512(got) {
		err = d.client.Cache.Remember(got, blob)
	}
	if err == nil && d.want.Checksum != "" && got != d.want.Checksum {
		err = &ChecksumError{Want: d.want.Checksum, Got: got}
	}
	return blob, err
}

// reject says why content is not even worth keeping.
func (d *download) reject(ctx context.Context, content *store.Partial, got string, certain bool) error {
	if got == d.want.Checksum {
		return nil
	}
	page := !pageName.MatchString(d.transfer.URL) && isPage(d.transfer.header, head(content.Content()))
	switch encoding := strings.ToLower(d.transfer.header.Get("Content-Encoding")); {
	case d.want.Checksum == "" && (encoding == "br" || encoding == "deflate" || encoding == "zstd"):
		return fmt.Errorf("the server sent it with the Content-Encoding %s, unasked; "+
			"if those bytes are the file, give its checksum", encoding)
	case d.want.Checksum == "" && page:
		return fmt.Errorf("%w; if that is the file, give its checksum", errPage)
	case d.want.Checksum == "":
		return d.rejectUnverified(ctx, content)
	case !certain:
		return errMixed
	case page:
		return fault.Mismatch.Errorf("%w: expected %s, got %s", errPage, d.want.Checksum, got)
	case d.want.Size > 0:
		return &ChecksumError{Want: d.want.Checksum, Got: got}
	}
	// Nobody should be offered to accept a broken file.
	if _, err := filetype.Check(ctx, d.want.URL, content.Content()); errors.Is(err, filetype.ErrBroken) {
		return fault.Mismatch.Errorf("checksum mismatch: expected %s, got %s; %w", d.want.Checksum, got, err)
	}
	return nil
}

// rejectUnverified refuses a download without a checksum that cannot be the file.
func (d *download) rejectUnverified(ctx context.Context, content *store.Partial) error {
	if d.want.CallerVerifies {
		return nil
	}
	whole, err := d.client.checkContent(ctx, d.want.URL, content.Blob(), content.Content())
	if errors.Is(err, filetype.ErrBroken) || errors.Is(err, filetype.ErrUnverified) {
		return fmt.Errorf("%w; check the URL, or if these bytes are the file, give its checksum", err)
	}
	d.maybeCut = d.noLength && !whole
	return err
}

// checksumOf uses the algorithm of the wanted checksum.
func (d *download) checksumOf(content *store.Partial) (string, error) {
	if !isSHA512(d.want.Checksum) {
		return content.Blob().Digest, nil
	}
	sum := sha512.New()
	err := store.Copy(sum, content.Content())
	return fmt.Sprintf("sha512:%x", sum.Sum(nil)), err
}
