// Package yamlfile reads and edits the YAML that people write: it limits a document's size, explains
// syntax errors, decodes strictly, and sets one value without touching the rest of a file.
package yamlfile
