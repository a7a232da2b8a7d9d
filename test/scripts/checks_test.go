package scripts

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/jmespath/go-jmespath"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func init() {
	register(map[string]command{
		"contains": {run: (*script).contains, minArgs: 2, negatable: true},
		"equal":    {run: (*script).equal, minArgs: 2, negatable: true},
		"count":    {run: (*script).count, minArgs: 3, negatable: true},
		"holds":    {run: (*script).holds, minArgs: 1},
		"capture":  {run: (*script).capture, minArgs: 2},
		"json":     {run: (*script).checkJSON, minArgs: 2, negatable: true},
		"yaml":     {run: (*script).checkYAML, minArgs: 2, negatable: true},
		"query":    {run: (*script).query, minArgs: 3},
	})
}

func (s *script) contains(args []string) {
	text := s.ReadFile(args[0])
	for _, part := range args[1:] {
		require.NotEmpty(s.t, part, "is a variable not set?")
		s.expect(strings.Contains(text, part), "%s contains %q; it is:\n%.4000s", args[0], part, text)
	}
}

func (s *script) equal(args []string) {
	require.NotEmpty(s.t, args[0], "is a variable not set?")
	s.expect(args[0] == args[1], "%q equals %q", args[0], args[1])
}

func (s *script) count(args []string) {
	found := strings.Count(s.ReadFile(args[1]), args[2])
	s.expect(found == s.number(args[0]), "%s has %q %s times; it has it %d times", args[1], args[2], args[0], found)
}

func (s *script) holds(args []string) {
	require.Equal(s.t, s.lines(args[1:]), s.ReadFile(args[0]))
}

func (s *script) capture(args []string) {
	text := s.ReadFile(args[1])
	if len(args) == 2 {
		s.Setenv(args[0], strings.TrimSuffix(text, "\n"))
		return
	}
	pattern, err := regexp.Compile("(?m)" + args[2])
	s.Check(err)
	match := pattern.FindStringSubmatch(text)
	s.expect(len(match) > 1, "%s matches %s, which has a group", args[1], args[2])
	s.Setenv(args[0], match[1])
}

func (s *script) checkJSON(args []string) {
	s.checkQuery(s.parseJSON(s.ReadFile(args[0])), args[1], args[2:])
}

func (s *script) checkYAML(args []string) {
	s.checkQuery(s.parseYAML(s.ReadFile(args[0])), args[1], args[2:])
}

func (s *script) checkQuery(document any, query string, wanted []string) {
	require.LessOrEqual(s.t, len(wanted), 1, "quote the value")
	result := s.search(document, query)
	want := "true"
	if len(wanted) == 1 {
		want = wanted[0]
	}
	if _, isText := result.(string); !isText {
		want = s.format(s.parseYAML(want))
	}
	got := s.format(result)
	s.expect(got == want, "%s gives %s; it gives %s", query, want, got)
}

func (s *script) query(args []string) {
	result := s.search(s.parseYAML(s.ReadFile(args[1])), args[2])
	require.NotNil(s.t, result, "%s finds nothing", args[2])
	s.Setenv(args[0], s.format(result))
}

func (s *script) search(document any, query string) any {
	result, err := jmespath.Search(query, document)
	s.Check(err)
	return result
}

// format returns a string as it is, and any other value as JSON.
func (s *script) format(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	encoded, err := json.Marshal(value)
	s.Check(err)
	return string(encoded)
}

func (s *script) parseJSON(text string) (value any) {
	s.Check(json.Unmarshal([]byte(text), &value))
	return value
}

// parseYAML gives the types that JSON has, as JMESPath knows no others.
func (s *script) parseYAML(text string) (value any) {
	s.Check(yaml.Unmarshal([]byte(text), &value))
	encoded, err := json.Marshal(value)
	s.Check(err)
	return s.parseJSON(string(encoded))
}
