package build

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPartSizesAsPeopleTypeThem(t *testing.T) {
	for value, want := range map[string]int64{
		"4GiB": 1<<32 - 1, "4096MiB": 1<<32 - 1, "4GB": 4e9, "700MB": 700e6, "4500 mb": 4500e6, "4.7G": 4700e6, "1048576": 1 << 20,
		"700": 0, "0": 0, "-1GB": 0, "4,7GB": 0, "big": 0, "": 0, "15EiB": 0,
	} {
		got, err := ParsePartSize(value)
		assert.Equal(t, want, got, value)
		assert.Equal(t, want == 0, err != nil, value)
	}
}
