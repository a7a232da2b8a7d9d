// Package layout has the names that bundles and sites use: image references, the IDs of bundles,
// and every URL path of a site. docs/reference/formats.md lists those paths.
package layout
