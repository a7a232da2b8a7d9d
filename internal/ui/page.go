package ui

import (
	_ "embed" // for the style sheet
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// PagePolicy is the Content-Security-Policy of every page.
const PagePolicy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

//go:embed style.css
var style string

const pageLayout = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="` + PagePolicy + `">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{template "title" .}}</title>
<style>
{{style}}</style>
{{template "body" .}}`

// Page is a template for data of one type.
type Page[T any] struct{ template *template.Template }

// NewPage parses a source that defines the templates "title" and "body", and panics if it cannot.
func NewPage[T any](source string) Page[T] {
	functions := template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"size":    text.Size,
		"join":    strings.Join,
		"heading": func(kind manifests.Kind) string { return kind.Info().Heading },
		"number":  func(n int) string { return humanize.Comma(int64(n)) },
		"plural":  func(n int, noun string) string { return english.Plural(n, noun, "") },
	}
	return Page[T]{template.Must(template.New("").Funcs(functions).Parse(pageLayout + source))}
}

// Write renders the page. It spells out invisible characters, with which one name can pass for
// another, or reverse the text around it.
func (p Page[T]) Write(w io.Writer, data T) error {
	var rendered, visible strings.Builder
	if err := p.template.Execute(&rendered, data); err != nil {
		return err
	}
	for _, r := range rendered.String() {
		if r == '\n' || r == '\t' || strconv.IsGraphic(r) {
			visible.WriteRune(r)
		} else {
			fmt.Fprintf(&visible, "[%U]", r)
		}
	}
	_, err := io.WriteString(w, visible.String())
	return err
}
