package rpm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

// Magic begins an RPM file.
const Magic = "\xed\xab\xee\xdb"

// The tags of the main header, from rpm's rpmtag.h.
const (
	tagName, tagVersion, tagRelease, tagEpoch = 1000, 1001, 1002, 1003
	tagSummary, tagInstalledSize              = 1004, 1009
	tagVendor, tagLicense                     = 1011, 1014
	tagArch, tagSourceRPM, tagIsSource        = 1022, 1044, 1106
	tagDirIndexes, tagBaseNames, tagDirNames  = 1116, 1117, 1118
)

// dependencyTags has the three lists that make up each relation.
var dependencyTags = [relations]struct{ names, flags, versions int64 }{
	provides: {1047, 1112, 1113}, requires: {1049, 1048, 1050},
	conflicts: {1054, 1053, 1055}, obsoletes: {1090, 1114, 1115},
	recommends: {5046, 5048, 5047}, suggests: {5049, 5051, 5050},
	supplements: {5052, 5054, 5053}, enhances: {5055, 5057, 5056},
}

// The flags of a dependency, from rpm's rpmds.h.
const (
	flagLess, flagGreater, flagEqual = 1 << 1, 1 << 2, 1 << 3
	flagsOfScriptlets                = 1<<5 | 1<<6 | 1<<7 | 1<<9 | 1<<10
)

var fileWord = regexp.MustCompile(`^\w[\w.+~^-]*$`)

// ReadFile fills in what an RPM file says of itself.
func ReadFile(_ context.Context, file *distro.File, content *io.SectionReader) error {
	main, _, err := splitFile(content)
	if err != nil {
		return err
	}
	p := &pkg{
		name: main.text(tagName), arch: main.text(tagArch), source: main.text(tagSourceRPM),
		evr:     evr{version: main.text(tagVersion), release: main.text(tagRelease)},
		summary: main.text(tagSummary), license: main.text(tagLicense), vendor: main.text(tagVendor),
		files: main.files(),
	}
	if !fileWord.MatchString(p.name+p.evr.version+p.evr.release+p.arch) || p.name == "" || p.evr.version == "" {
		return errors.New("its header lacks a valid name, version or architecture")
	}
	if epoch := main.numbers(tagEpoch); len(epoch) > 0 && epoch[0] > 0 {
		p.evr.epoch = fmt.Sprint(epoch[0])
	}
	if size := main.numbers(tagInstalledSize); len(size) > 0 {
		p.installedSize = int64(size[0])
	}
	for kind := range relations {
		p.related[kind] = main.dependencies(kind)
	}
	if len(p.related[provides]) == 0 {
		p.related[provides] = []*dependency{p.itself()}
	}
	file.Packaging = platform.RPM
	file.Name = p.name
	file.Version = p.evr.String()
	file.Metadata = p.servedAs(file.Blob).primaryXML()
	switch {
	case len(main.numbers(tagIsSource)) > 0:
		file.Arch = "source"
	case p.isMultilib():
		file.Arch = "amd64"
	case p.arch != "noarch":
		file.Arch = platform.Arch(p.arch)
	}
	return nil
}

// splitFile returns the main header and the payload.
func splitFile(content *io.SectionReader) (main header, payload *io.SectionReader, err error) {
	r := local.FromStart(content)
	signatures, err := readHeader(r, leadSize)
	if err == nil {
		main, err = readHeader(r, (8-len(signatures)%8)%8)
	}
	if err != nil {
		return nil, nil, errors.New("its headers are not whole")
	}
	offset, _ := r.Seek(0, io.SeekCurrent)
	return main, io.NewSectionReader(content, offset, content.Size()-offset), nil
}

func (h header) text(tag int64) string {
	data, _ := h.value(tag)
	data, _, _ = bytes.Cut(data, []byte{0})
	return strings.ToValidUTF8(string(data), "?")
}

func (h header) texts(tag int64) (all []string) {
	data, count := h.value(tag)
	for int64(len(all)) < min(count, maxInPackage) && len(data) > 0 {
		var item []byte
		item, data, _ = bytes.Cut(data, []byte{0})
		all = append(all, strings.ToValidUTF8(string(item), "?"))
	}
	return all
}

func (h header) numbers(tag int64) (all []uint32) {
	data, count := h.value(tag)
	for ; int64(len(all)) < min(count, maxInPackage) && len(data) >= 4; data = data[4:] {
		all = append(all, binary.BigEndian.Uint32(data))
	}
	return all
}

func (h header) files() (paths []string) {
	dirs := h.texts(tagDirNames)
	indexes := h.numbers(tagDirIndexes)
	for i, base := range h.texts(tagBaseNames) {
		if i < len(indexes) && int64(indexes[i]) < int64(len(dirs)) {
			paths = append(paths, dirs[indexes[i]]+base)
		}
	}
	return paths
}

func (h header) dependencies(kind relation) (list []*dependency) {
	tags := dependencyTags[kind]
	flags := h.numbers(tags.flags)
	versions := h.texts(tags.versions)
	for i, name := range h.texts(tags.names) {
		d := &dependency{name: name}
		list = append(list, d)
		if i >= len(flags) || i >= len(versions) {
			continue
		}
		d.pre = kind == requires && flags[i]&flagsOfScriptlets != 0
		d.evr = parseEVR(versions[i])
		for flag, s := range map[uint32]sense{flagLess: less, flagGreater: greater, flagEqual: equal} {
			if flags[i]&flag != 0 && versions[i] != "" {
				d.sense |= s
			}
		}
		if d.sense&less != 0 && d.sense&greater != 0 { // No index can say "not equal".
			d.sense = 0
		}
	}
	return list
}

// SearchFile looks for secrets among the files that an RPM installs. It fails unless they are whole.
func SearchFile(ctx context.Context, content *io.SectionReader, found secret.Installed) error {
	main, payload, err := splitFile(content)
	if err != nil {
		return err
	}
	if main.text(tagPayloadDigest) != "" && verifyPayload(local.FromStart(payload), main) != nil {
		return errors.New("its files do not match the digest in its header")
	}
	return filetype.Unpack(ctx, payload, func(plain io.Reader) error { return searchCpio(plain, found) })
}

// searchCpio reads the "new ASCII" format of cpio(5). It stops at rpm's own variant, which has no names.
func searchCpio(r io.Reader, found secret.Installed) error {
	const headerSize, sizeAt, nameSizeAt, maxName = 110, 54, 94, 4096
	head := make([]byte, headerSize)
	field := func(at int) int64 {
		value, _ := strconv.ParseUint(string(head[at:at+8]), 16, 32) // What is no number ends the search.
		return int64(value)
	}
	padding := func(size int64) int64 { return (4 - size%4) % 4 }
	for {
		if _, err := io.ReadFull(r, head); err != nil {
			return io.ErrUnexpectedEOF
		}
		nameSize := field(nameSizeAt)
		if !bytes.HasPrefix(head, []byte("070701")) || nameSize == 0 || nameSize > maxName {
			return nil
		}
		name := make([]byte, nameSize+padding(headerSize+nameSize))
		if _, err := io.ReadFull(r, name); err != nil {
			return io.ErrUnexpectedEOF
		}
		if string(name[:nameSize-1]) == "TRAILER!!!" {
			return nil
		}
		size := field(sizeAt)
		data := io.LimitReader(r, size+padding(size))
		found.Search(string(name[:nameSize-1]), size, io.LimitReader(data, size))
		if _, err := io.Copy(io.Discard, data); err != nil {
			return err
		}
	}
}
