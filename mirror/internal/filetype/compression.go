package filetype

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/spraycan/spraycan/internal/store"
)

// maxWindow is the most memory that zstd itself uses unasked. The xz library has the same limit.
const maxWindow = 128 << 20

var (
	gzipMagic  = startsWith("\x1f\x8b\x08")
	xzMagic    = startsWith("\xfd7zXZ\x00")
	bzip2Magic = startsWith("BZh1", "BZh2", "BZh3", "BZh4", "BZh5", "BZh6", "BZh7", "BZh8", "BZh9")
	// pzstd begins with a frame that decoders skip.
	zstdMagic = startsWith("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18")
)

// compression is a stream format, with a function that passes use the unpacked stream.
type compression struct {
	magic  magic
	unpack func(f file, use func(io.Reader) error) error
}

var compressions = []compression{
	{gzipMagic, unpackGzip}, {xzMagic, unpackXZ}, {bzip2Magic, unpackBzip2}, {zstdMagic, unpackZstd},
}

var errNotCompressed = errors.New("unknown compression")

// unpack passes use the content of a compressed file, and then reads what use has left.
func (f file) unpack(use func(io.Reader) error) error {
	head := make([]byte, 8)
	if _, err := f.ReadAt(head, 0); err != nil {
		return io.ErrUnexpectedEOF
	}
	i := slices.IndexFunc(compressions, func(c compression) bool { return c.magic.matches(string(head)) })
	if i < 0 {
		return errNotCompressed
	}
	return compressions[i].unpack(f, func(unpacked io.Reader) error {
		metered := f.budget.meter(unpacked)
		if err := use(metered); err != nil {
			return err
		}
		return discard(metered)
	})
}

func discard(r io.Reader) error { return store.Copy(io.Discard, r) }

func checkCompressed(f file) error { return f.unpack(discard) }

func (f file) buffered() *bufio.Reader { return bufio.NewReaderSize(f.from(0), 64<<10) }

func unpackBzip2(f file, use func(io.Reader) error) error { return use(bzip2.NewReader(f.buffered())) }

func unpackZstd(f file, use func(io.Reader) error) error {
	decoder, err := zstd.NewReader(f.buffered(), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	return use(decoder)
}

func unpackXZ(f file, use func(io.Reader) error) error {
	if !hasXZFooter(f) {
		return io.ErrUnexpectedEOF
	}
	decoder, err := xz.NewReader(f.buffered())
	if err != nil {
		return err
	}
	return use(decoder)
}

// hasXZFooter looks at the file's end, as the library takes a cut between two blocks for a clean end.
func hasXZFooter(f file) bool {
	const footerSize, maxPadding = 12, 64 << 10
	tail, err := io.ReadAll(f.from(max(f.Size()-maxPadding, 0)))
	tail = bytes.TrimRight(tail, "\x00")
	if err != nil || len(tail) < footerSize {
		return false
	}
	footer := tail[len(tail)-footerSize:]
	return string(footer[10:]) == "YZ" && binary.LittleEndian.Uint32(footer) == crc32.ChecksumIEEE(footer[4:10])
}

func unpackGzip(f file, use func(io.Reader) error) error {
	packed := f.buffered()
	member, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	member.Multistream(false)
	return use(&gzipMembers{packed: packed, member: member})
}

// gzipMembers reads one member after another. Like gzip, it takes zeros at the end, which bsdtar writes.
type gzipMembers struct {
	packed *bufio.Reader
	member *gzip.Reader
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	for {
		next, err := g.packed.ReadByte()
		if err != nil {
			return n, err
		}
		if next != 0 {
			break
		}
	}
	_ = g.packed.UnreadByte() // a byte was just read
	if err := g.member.Reset(g.packed); err != nil {
		return n, errors.New("other data follows its end")
	}
	g.member.Multistream(false)
	return n, nil
}
