package platform

import (
	"fmt"
	"slices"
	"strings"
)

// DefaultArch is the architecture of a node or site that states none.
const DefaultArch = "amd64"

// Architecture is a row of the table of architectures.
type Architecture struct {
	// Name is how specs, Go, images and apt spell it.
	Name string
	// Machine is how uname, rpm and Python spell it.
	Machine string
	// Aliases are what a spec may write besides Name and Machine.
	Aliases []string
}

var architectures = []Architecture{
	{Name: "amd64", Machine: "x86_64", Aliases: []string{"x86-64"}},
	{Name: "arm64", Machine: "aarch64"},
}

// Architectures returns the table, which must not be changed.
func Architectures() []Architecture { return architectures }

// Spellings returns all that a spec may write for the architecture.
func (a Architecture) Spellings() []string { return append([]string{a.Name, a.Machine}, a.Aliases...) }

// NormalizeArch turns an architecture as people write it, such as "linux/x86_64", into its name.
func NormalizeArch(arch string) (string, error) {
	spelling := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(arch)), "linux/")
	if spelling == "" {
		return DefaultArch, nil
	}
	var names []string
	for _, known := range architectures {
		if slices.Contains(known.Spellings(), spelling) {
			return known.Name, nil
		}
		names = append(names, known.Name)
	}
	return "", fmt.Errorf("arch %q is neither %s", arch, strings.Join(names, " nor "))
}

// Machine returns uname's name for an architecture. One that the table lacks is returned as it is.
func Machine(arch string) string {
	for _, known := range architectures {
		if known.Name == arch {
			return known.Machine
		}
	}
	return arch
}

// Arch is the reverse of [Machine].
func Arch(machine string) string {
	for _, known := range architectures {
		if known.Machine == machine {
			return known.Name
		}
	}
	return machine
}
