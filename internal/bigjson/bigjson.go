// Package bigjson writes and reads the JSON that grows with the number of artifacts: a lock,
// bundle.json and a site's holdings.
package bigjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// An item such as {} takes hundreds of bytes once decoded. Real ones are longer, as they have
// digests, and freeItems is all that a spec can put into a lock.
const (
	freeItems    = 200_000
	bytesPerItem = 32
)

// Style is how a document is spelled. Digests and signatures depend on it.
type Style struct {
	Indent     string
	EscapeHTML bool
}

// Write gives the bytes of encoding/json, without holding them all.
func Write[T any](w io.Writer, value *T, style Style) error {
	return jsonv2.MarshalWrite(w, value, jsonv1.DefaultOptionsV1(),
		jsontext.WithIndent(style.Indent), jsontext.EscapeForHTML(style.EscapeHTML))
}

// Unmarshal is [json.Unmarshal] with memory in proportion to the size of data.
func Unmarshal[T any](data []byte, value *T) error {
	if limit := freeItems + len(data)/bytesPerItem; countItems(data) > limit {
		return fmt.Errorf("its lists are past the limit of %d items, and one more for every %d bytes",
			freeItems, bytesPerItem)
	}
	return json.Unmarshal(data, value)
}

// countItems counts the items of all arrays, as far as the syntax holds.
func countItems(data []byte) (items int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsonv1.DefaultOptionsV1())
	for {
		if kind, length := decoder.StackIndex(decoder.StackDepth()); kind == '[' && decoder.PeekKind() == ']' {
			items += int(length)
		}
		if _, err := decoder.ReadToken(); err != nil {
			return items
		}
	}
}
