// Package version says which spraycan this is.
package version

// Current is the version of this program. A site replaces its service's binary only with a newer one.
const Current = "v0.2.0"
