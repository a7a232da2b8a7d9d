// Package yamlfile reads and edits the YAML that people write: it limits a document's size, explains
// syntax errors, decodes strictly, and sets one value without touching the rest of a file.
// It also knows the scalars of YAML 1.1, which Ansible reads and Go's parser does not.
package yamlfile
