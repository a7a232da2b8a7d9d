package scripts

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

func init() {
	register(map[string]command{
		"drop-keys":   {run: (*script).dropKeys, minArgs: 2},
		"set-key":     {run: (*script).setKey, minArgs: 3},
		"cut":         {run: (*script).cut, minArgs: 3},
		"replace-all": {run: (*script).replaceAll, minArgs: 3},
		"utf-16":      {run: (*script).utf16, minArgs: 1},
	})
}

func (s *script) dropKeys(args []string) {
	document := s.parseJSON(s.ReadFile(args[0]))
	for _, path := range args[1:] {
		dropKey(document, path)
	}
	s.writeFile(args[0], s.format(document))
}

// dropKey deletes the key at a path such as runs.effect. In a list it does so for each item.
func dropKey(value any, path string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropKey(item, path)
		}
	case map[string]any:
		if key, rest, isNested := strings.Cut(path, "."); isNested {
			dropKey(value[key], rest)
		} else {
			delete(value, key)
		}
	}
}

func (s *script) setKey(args []string) {
	document := s.parseJSON(s.ReadFile(args[0])).(map[string]any)
	document[args[1]] = s.search(document, args[2])
	s.writeFile(args[0], s.format(document))
}

func (s *script) cut(args []string) {
	content := s.ReadFile(args[0])
	size := s.number(args[1])
	if size < 0 {
		size += len(content)
	}
	s.writeFile(args[2], content[:size])
}

func (s *script) replaceAll(args []string) {
	pattern, err := regexp.Compile(args[0])
	s.Check(err)
	replacement, err := strconv.Unquote(`"` + args[1] + `"`)
	s.Check(err)
	for _, file := range args[2:] {
		s.writeFile(file, pattern.ReplaceAllString(s.ReadFile(file), replacement))
	}
}

func (s *script) utf16(files []string) {
	for _, file := range files {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s.ReadFile(file))
		s.Check(err)
		s.writeFile(file, encoded)
	}
}
