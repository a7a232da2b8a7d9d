package attachment

import (
	"encoding/json"
	"fmt"
	"slices"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Manifest is an index or manifest with its media type.
type Manifest struct {
	MediaType string
	Content   []byte
}

// Merge returns a list with all the entries of several versions of the list under a tag. If one of them
// has all entries already, it returns the first such, unchanged. There must be at least one.
func Merge(tag string, versions ...Manifest) (Manifest, error) {
	field := "layers"
	if _, isFallback := SubjectOf(tag); isFallback {
		field = "manifests"
	}
	var lists []list
	var merged list
	for _, version := range versions {
		parsed, err := parseList(version.Content, field)
		if err != nil {
			return Manifest{}, fmt.Errorf("%s is no list of signatures or referrers: %w", tag, err)
		}
		lists = append(lists, parsed)
		merged.addAll(parsed)
	}
	for i, parsed := range lists {
		if len(parsed.entries) == len(merged.entries) {
			return versions[i], nil
		}
	}
	document := lists[0].document
	document[field], _ = json.Marshal(merged.entries) // They were just decoded.
	content, err := json.Marshal(document)
	return Manifest{MediaType: versions[0].MediaType, Content: content}, err
}

// list has the distinct entries of a document, each with its key.
type list struct {
	document map[string]json.RawMessage
	entries  []json.RawMessage
	keys     []string
}

func (l *list) add(key string, entry json.RawMessage) {
	if !slices.Contains(l.keys, key) {
		l.keys = append(l.keys, key)
		l.entries = append(l.entries, entry)
	}
}

func (l *list) addAll(other list) {
	for i, key := range other.keys {
		l.add(key, other.entries[i])
	}
}

func parseList(content []byte, field string) (list, error) {
	var parsed list
	if err := json.Unmarshal(content, &parsed.document); err != nil {
		return list{}, err
	}
	if parsed.document[field] == nil {
		return list{}, fmt.Errorf("it has no %q", field)
	}
	var entries []json.RawMessage
	if err := json.Unmarshal(parsed.document[field], &entries); err != nil {
		return list{}, err
	}
	for _, entry := range entries {
		var descriptor oci.Descriptor
		if err := json.Unmarshal(entry, &descriptor); err != nil {
			return list{}, err
		}
		// All signers of an image sign the same payload, so only this annotation tells their layers apart.
		signature := descriptor.Annotations["dev.cosignproject.cosign/signature"]
		parsed.add(descriptor.Digest.String()+" "+signature, entry)
	}
	return parsed, nil
}
