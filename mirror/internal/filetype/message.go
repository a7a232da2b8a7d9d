package filetype

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const statusTexts = `not found|forbidden|unauthorized|access denied|bad request|bad gateway|too many requests|` +
	`service unavailable|internal server error`

// messages are what servers send with the status 200 in place of a file.
var messages = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile(`^\s*$`), "an empty file"},
	{regexp.MustCompile(`(?i)^\s*(<\?xml[^>]*>\s*)?<(error|errors|errorresponse)[\s>]`), "an error message in XML"},
	{
		regexp.MustCompile(`(?i)^\s*(error:? )?([45]\d\d:? )?(page |file )?(` + statusTexts + `)\.?\s*$`),
		"an error message",
	},
	{regexp.MustCompile(`^version https://git-lfs\.github\.com/spec/`), "a Git LFS pointer"},
}

var (
	// errorKeys hold the text of an error in JSON, and detailKeys come with them.
	errorKeys  = []string{"error", "errors", "errormessage", "error_message", "message", "msg", "detail"}
	detailKeys = []string{
		"code", "status", "statuscode", "status_code", "success", "ok", "title", "type", "reason", "details", "path",
		"timestamp", "instance", "requestid", "request_id", "errorcode", "error_code", "error_description",
		"documentation_url",
	}
	jsonSuffixes = []string{".json", ".yaml", ".yml"}
)

// checkMessage refuses a small file that is a server's answer about the file. It never quotes the
// content, which may repeat a token of the request.
func checkMessage(name, content string) error {
	content = strings.TrimPrefix(content, "\ufeff")
	for _, message := range messages {
		if message.pattern.MatchString(content) {
			return fmt.Errorf("%w: the server sent %s", ErrBroken, message.what)
		}
	}
	if isJSONError(name, content) {
		return fmt.Errorf("%w: the server sent an error message in JSON", ErrBroken)
	}
	return nil
}

// isJSONError reports whether content is an object with the text of an error. If the name is that
// of JSON or YAML, it must hold nothing else but that error's details.
func isJSONError(name, content string) bool {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(content), &object) != nil {
		return false
	}
	hasError := false
	hasData := false
	for key, value := range object {
		key = strings.ToLower(key)
		switch {
		case slices.Contains(errorKeys, key):
			hasError = hasError || !slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(value))
		case !slices.Contains(detailKeys, key):
			hasData = true
		}
	}
	expectsJSON := slices.Contains(jsonSuffixes, path.Ext(name))
	return hasError && (!hasData || !expectsJSON)
}
