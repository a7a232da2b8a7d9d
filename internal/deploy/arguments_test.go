package deploy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyKubesprayGetsTheChoiceOfTasks(t *testing.T) {
	args := arguments(strings.Fields("-t a -tb --tags=c --tag d -l cp1 --skip-tags e --step --start-at-task f --timeout 5 -K"))
	assert.Equal(t, arguments{"-l", "cp1", "--timeout", "5", "-K"}, args.forAnyPlaybook())
	assert.True(t, arguments{"--limit=cp1"}.partial())
	assert.False(t, arguments{"--timeout", "5", "-vv"}.partial())
}

func TestLogLosesColoursThatSpanWrites(t *testing.T) {
	var screen, file strings.Builder
	j := newJournal(Console{Out: &screen}, &file)
	const line = "\x1b[0;32mok\x1b[0m\n"
	for i := range len(line) {
		_, _ = j.Out.Write([]byte{line[i]})
	}
	assert.Equal(t, line, screen.String())
	assert.Equal(t, "ok\n", file.String())
}
