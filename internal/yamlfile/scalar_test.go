package yamlfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/internal/yamlfile"
)

func TestScalarsAreThoseOfYAML11(t *testing.T) {
	for text, want := range map[string]any{
		"~": nil, "Off": false, "yEs": "yEs", "y": "y", "010": int64(8), "089": "089", "1:30": int64(90),
		"1_000": int64(1000), "1.30": 1.3, "1e3": "1e3", "1.2.3": "1.2.3", "2024-02-29": "2024-02-29",
	} {
		got, err := yamlfile.ReadPlain(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"=", "<<", "0x_", "2023-02-29"} {
		_, err := yamlfile.ReadPlain(text)
		assert.Error(t, err, text)
	}
	for _, f := range []float64{1, -0.5, 1e21} {
		_, got := yamlfile.Resolve(yamlfile.FormatFloat(f))
		assert.Equal(t, any(f), got)
	}
}
