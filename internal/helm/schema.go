package helm

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

const schemaFile = "values.schema.json"

// SelfContained returns a chart's archive with schemas that refer to nothing outside themselves.
// helm would fetch what they refer to, whenever it renders the chart. All else in them is still checked.
func SelfContained(archive []byte) ([]byte, error) { return editChart(archive, withLocalSchema) }

func withLocalSchema(file chartFile) []byte {
	if file.name != schemaFile {
		return file.content
	}
	content, err := text.Read(bytes.NewReader(file.content), maxChartSize)
	if err != nil {
		return file.content // helm reports it.
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	var schema map[string]any
	if decoder.Decode(&schema) != nil || !dropOutsideRefs(schema) {
		return file.content
	}
	eachSchema(schema, loosen)
	local, _ := json.Marshal(schema) // What was decoded encodes.
	return local
}

// builtinDraft matches the values of $schema that helm knows without fetching them.
var builtinDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

// dropOutsideRefs deletes the references to other documents, and reports whether there were any.
func dropOutsideRefs(root map[string]any) (dropped bool) {
	eachSchema(root, func(schema map[string]any) {
		for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"} {
			target, isText := schema[keyword].(string)
			isLocal := target == "" || strings.HasPrefix(target, "#") || builtinDraft.MatchString(target)
			if isText && !isLocal {
				delete(schema, keyword)
				dropped = true
			}
		}
	})
	return dropped
}

// loosen removes the rules that could refuse good values, now that a dropped reference accepts all.
func loosen(schema map[string]any) {
	if choices, found := schema["oneOf"]; found && schema["anyOf"] == nil {
		schema["anyOf"] = choices
	}
	for _, keyword := range []string{"oneOf", "not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems"} {
		delete(schema, keyword)
	}
}

var (
	// namingKeywords hold schemas under names of the author's choice.
	namingKeywords = []string{
		"properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas",
	}
	// dataKeywords hold values.
	dataKeywords = []string{"const", "enum", "default", "examples"}
)

// eachSchema calls use for a schema and for all those in it.
func eachSchema(value any, use func(schema map[string]any)) {
	if list, isList := value.([]any); isList {
		for _, item := range list {
			eachSchema(item, use)
		}
	}
	schema, isSchema := value.(map[string]any)
	if !isSchema {
		return
	}
	use(schema)
	for keyword, child := range schema {
		named, isMapping := child.(map[string]any)
		switch {
		case slices.Contains(dataKeywords, keyword):
		case slices.Contains(namingKeywords, keyword) && isMapping:
			for _, entry := range named {
				eachSchema(entry, use)
			}
		default:
			eachSchema(child, use)
		}
	}
}
