package bundle

import (
	"fmt"
	"os"
)

// PartName returns the path of a part of the bundle at path, counted from 0: "prod.tar.001".
func PartName(path string, i int) string { return fmt.Sprintf("%s.%03d", path, i+1) }

// Locate returns path, or that of its first part if the bundle is there only in parts.
func Locate(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if _, err := os.Stat(PartName(path, 0)); err == nil {
		return PartName(path, 0)
	}
	return path
}
