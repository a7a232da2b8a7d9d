// Package gzpatch makes and applies patches that look inside gzip, on every core and in bounded memory.
//
// Such a patch is a [bindiff] patch of the text, with what it takes to compress that to the very same bytes again.
// It is meant to be compressed. docs/reference/patches.md has the format.
package gzpatch

import (
	"bytes"
	"errors"
	"io"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
	"github.com/spraycan/spraycan/bundle/internal/deflate"
	"github.com/spraycan/spraycan/bundle/internal/ordered"
	"github.com/spraycan/spraycan/bundle/internal/recipe"
)

// IsMalformed reports whether err is about the content of a patch or a gzip file.
func IsMalformed(err error) bool {
	return errors.Is(err, bindiff.ErrMalformed) || errors.Is(err, deflate.ErrMalformed) ||
		errors.Is(err, recipe.ErrMalformed)
}

// part is what a patch has for one segment. Without text it has no block, and without tokens no recipe.
type part struct {
	pieces []byte
	block  *bindiff.Block
	recipe []byte
}

// Diff writes the patch that turns old into what r holds, which it takes apart if isGzip is set.
// The same files give the same patch on any number of cores.
func Diff(patch io.Writer, old *Old, r io.Reader, isGzip bool) error {
	index, err := bindiff.NewIndex(old.text, old.text.size())
	if err != nil {
		return err
	}
	split := splitPlain
	if isGzip {
		split = deflate.Split
	}
	d := &differ{old: old, index: index, out: patch, blocks: bindiff.NewWriter(patch)}
	return ordered.Run(func(start func(func() (part, error)) error) error {
		return split(r, func(segment *deflate.Segment) error { return start(d.job(segment)) })
	}, d.write)
}

func splitPlain(r io.Reader, take func(*deflate.Segment) error) error {
	for {
		text := bytes.NewBuffer(make([]byte, 0, deflate.MaxText+bytes.MinRead))
		if n, err := text.ReadFrom(io.LimitReader(r, deflate.MaxText)); n == 0 || err != nil {
			return err
		}
		if err := take(deflate.Stored(text.Bytes())); err != nil {
			return err
		}
	}
}

type differ struct {
	old   *Old
	index *bindiff.Index
	tuner recipe.Tuner
	// offset is where the next segment starts in the new text.
	offset int64
	out    io.Writer
	blocks *bindiff.Writer
}

// job does what depends on the segments before, and returns the rest of the work.
func (d *differ) job(segment *deflate.Segment) func() (part, error) {
	size, coded, err := deflate.Measure(segment.Pieces)
	offset := d.offset
	d.offset += int64(size)
	var profile recipe.Profile
	if len(coded) > 0 {
		profile = d.tuner.Choose(segment, coded)
	}
	return func() (part, error) {
		p := part{pieces: segment.Pieces}
		if err != nil || size == 0 {
			return p, err
		}
		p.block, err = d.index.Diff(segment.Text[segment.Start:], offset)
		if err != nil || len(coded) == 0 {
			return p, err
		}
		hints, err := d.old.hints(segment, p.block)
		if err != nil {
			return p, err
		}
		p.recipe = recipe.Encode(segment, coded, hints, profile)
		return p, nil
	}
}

func (d *differ) write(p part) error {
	err := bindiff.WriteSection(d.out, p.pieces)
	if err == nil && p.block != nil {
		err = d.blocks.Write(p.block)
	}
	if err == nil && p.recipe != nil {
		err = bindiff.WriteSection(d.out, p.recipe)
	}
	return err
}

// hints returns, for each byte of a segment's text, the mark of the old byte that the block copies it from.
func (o *Old) hints(segment *deflate.Segment, block *bindiff.Block) (deflate.Marks, error) {
	hints := make(deflate.Marks, len(segment.Text))
	own := hints[segment.Start:]
	if err := block.Trace(own, o.marks); err != nil {
		return nil, err
	}
	for at := range block.Corrected() {
		own[at] |= recipe.Changed
	}
	return hints, nil
}
