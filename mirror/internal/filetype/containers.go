package filetype

import (
	"archive/zip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

func checkTar(f file) error { return readTar(f.budget.meter(f.buffered())) }

func checkCompressedTar(f file) error { return f.unpack(readTar) }

func readTar(r io.Reader) error {
	entries := fileio.NewTarReader(r)
	for count := 0; ; count++ {
		_, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && count == 0:
			return errors.New("it holds no file")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func checkZip(f file) error {
	entries, err := zip.NewReader(f, f.Size())
	if err != nil {
		return err
	}
	for _, entry := range entries.File {
		if err := checkZipEntry(entry, f.budget); err != nil {
			return err
		}
	}
	return nil
}

// checkZipEntry passes an entry that it cannot unpack. The directory at the end shows that it is there.
func checkZipEntry(entry *zip.File, b *budget) error {
	const encrypted = 1
	if entry.Flags&encrypted != 0 || entry.Method != zip.Store && entry.Method != zip.Deflate {
		return nil
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return discard(b.meter(content))
}

const arHeader = "!<arch>\n"

// checkDeb walks the members of the ar archive as far as the package's files. See deb(5).
func checkDeb(f file) error {
	header := make([]byte, 60)
	for offset := int64(len(arHeader)); f.budget.ctx.Err() == nil; {
		if _, err := f.ReadAt(header, offset); err != nil {
			return io.ErrUnexpectedEOF
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if err != nil {
			return fmt.Errorf("no member starts at byte %d", offset)
		}
		offset += int64(len(header)) + int64(size)
		if offset > f.Size() {
			return io.ErrUnexpectedEOF
		}
		if strings.HasPrefix(string(header), "data.tar") {
			return nil
		}
		offset += offset % 2
	}
	return f.budget.ctx.Err()
}

// checkRPM skips the lead and the two headers, and unpacks the payload.
func checkRPM(f file) error {
	const leadSize = 96
	signatureEnd, err := rpmHeaderEnd(f, leadSize)
	if err != nil {
		return err
	}
	padding := (8 - signatureEnd%8) % 8
	headerEnd, err := rpmHeaderEnd(f, signatureEnd+padding)
	if err != nil {
		return err
	}
	payload := f.from(headerEnd)
	err = checkCompressed(payload)
	if errors.Is(err, errNotCompressed) {
		return checkCpioTrailer(payload)
	}
	return err
}

func rpmHeaderEnd(f file, start int64) (int64, error) {
	var intro struct{ Magic, _, Entries, DataSize uint32 }
	if err := binary.Read(f.from(start), binary.BigEndian, &intro); err != nil {
		return 0, io.ErrUnexpectedEOF
	}
	if intro.Magic != 0x8eade801 {
		return 0, fmt.Errorf("no header starts at byte %d", start)
	}
	const introSize, entrySize = 16, 16
	return start + introSize + entrySize*int64(intro.Entries) + int64(intro.DataSize), nil
}

// checkCpioTrailer looks for the entry that ends a payload which is not compressed.
func checkCpioTrailer(f file) error {
	const trailer = "TRAILER!!!\x00\x00\x00\x00"
	end, err := io.ReadAll(f.from(max(f.Size()-int64(len(trailer)), 0)))
	if err == nil && string(end) != trailer {
		return io.ErrUnexpectedEOF
	}
	return err
}

// checkELF requires all that the program's headers place in the file.
func checkELF(f file) error {
	program, err := elf.NewFile(f)
	if err != nil {
		return err
	}
	size := uint64(f.Size())
	for _, segment := range program.Progs {
		if segment.Filesz > 0 && segment.Off+segment.Filesz > size {
			return io.ErrUnexpectedEOF
		}
	}
	for _, section := range program.Sections {
		if section.Type != elf.SHT_NOBITS && section.Offset+section.FileSize > size {
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}
