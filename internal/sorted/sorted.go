// Package sorted puts lists into the one order that makes output repeatable.
package sorted

import "slices"

// Set returns each item once, in order, and leaves items as it is.
func Set(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
